operator: Spotahome Redis Operator
readFrom: spotahome/redis-operator 1.3.0-rc0 (632aa3da)
run: with 995639b6, Redis and Sentinel on a node
caveats:
  - "This preset changes nothing: the pods lack only a seccomp profile, which the built-in defaults add."
  - "A containerSecurityContext in the resource replaces the operator's as a whole, so it must itself drop all capabilities and forbid privilege escalation."
  - "By default Redis keeps its data in an emptyDir, so a replaced pod has to copy it from the primary again."
  - "Redis replicates asynchronously, so the last writes can be lost when the primary is replaced."

otherImages: ["redis:*", "*library/redis:*", "*oliver006/redis_exporter:*", "*leominov/redis_sentinel_exporter:*"]

kinds:
  - {group: databases.spotahome.com, kind: RedisFailover, plural: redisfailovers}

# A securityContext replaces the operator's default as a whole.
pods:
  - match:
      labels: {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/component: redis}
    kind: RedisFailover
    settings:
      spec.redis.securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/component: sentinel}
    kind: RedisFailover
    settings:
      spec.sentinel.securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}

clusters:
  - match:
      labels: {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/component: redis}
    labels: [app.kubernetes.io/name]
primary:
  match:
    labels: {app.kubernetes.io/part-of: redis-failover, redisfailovers-role: master}

scratch:
  - match:
      labels: {app.kubernetes.io/part-of: redis-failover, app.kubernetes.io/component: sentinel}
    volumes: [sentinel-config-writable]
