operator: OT-Container-Kit Redis Operator
readFrom: OT-CONTAINER-KIT/redis-operator 0.26.0 (5dd04e17)
caveats:
  - "Redis images built before October 2022, and sentinel images built before February 2023, run as root, so runAsNonRoot stops them."
  - "The preset leaves out the tags that may be that old, up to v7.0.5 for Redis and v7.0.7 for sentinels, but it cannot tell the age of a bare digest or of a mirror's latest."
  - "A Redis without spec.storage loses its keys when its pod is replaced, unless a replica takes over."
  - "The init container init-config takes spec.initContainer.securityContext, which is valid only together with spec.initContainer.image."

kinds:
  - {group: redis.redis.opstreelabs.in, kind: Redis, plural: redis}
  - {group: redis.redis.opstreelabs.in, kind: RedisReplication, plural: redisreplications}
  - {group: redis.redis.opstreelabs.in, kind: RedisCluster, plural: redisclusters}
  - {group: redis.redis.opstreelabs.in, kind: RedisSentinel, plural: redissentinels}

pods:
  # The sentinels that a RedisReplication makes have the labels of a RedisSentinel's, but another container name.
  - match:
      labels: {redis_setup_type: sentinel}
      containers: [sentinel]
    kind: RedisReplication
    onlyIf: spec.sentinel
    settings:
      spec.sentinel.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.sentinel.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: standalone}
      containers: [redis-exporter]
    kind: Redis
    onlyIf: spec.redisExporter.enabled
    settings:
      spec.redisExporter.securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: standalone}
    kind: Redis
    settings:
      spec.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: replication}
      containers: [redis-exporter]
    kind: RedisReplication
    onlyIf: spec.redisExporter.enabled
    settings:
      spec.redisExporter.securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: replication}
    kind: RedisReplication
    settings:
      spec.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: cluster}
      containers: [redis-exporter]
    kind: RedisCluster
    onlyIf: spec.redisExporter.enabled
    settings:
      spec.redisExporter.securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: cluster}
    kind: RedisCluster
    settings:
      spec.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.redisLeader.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.redisFollower.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: sentinel}
      containers: [redis-exporter]
    kind: RedisSentinel
    onlyIf: spec.redisExporter.enabled
    settings:
      spec.redisExporter.securityContext: {runAsNonRoot: true, runAsUser: 1000, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {redis_setup_type: sentinel}
    kind: RedisSentinel
    settings:
      spec.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

# A RedisCluster has one StatefulSet for its leaders and one for its followers. The other kinds have only one.
# The readiness probe is a PING, and the operator links a replica to its primary only afterwards.
clusters:
  - match:
      labels: {redis_setup_type: cluster, cluster: "*"}
    labels: [cluster]
    readyDoesNotShow: "that it is back in the cluster, as `redis-cli --cluster check` does"
  - match:
      labels: {redis_setup_type: replication, app: "*"}
    labels: [app]
    readyDoesNotShow: "that it is linked to the primary, as `master_link_status` in `redis-cli info replication` does"
primary:
  match:
    labels: {redis_setup_type: [replication, cluster], redis-role: master}

data:
  # A member's ID and its slots are in /node-conf, which has a claim only with storage.nodeConfVolume.
  - match:
      labels: {redis_setup_type: cluster}
    directories: [/data, /node-conf]
  - match:
      labels: {redis_setup_type: [standalone, replication]}
    directories: [/data]

scratch:
  # Redis pods have this emptyDir too. It is not listed for them, so that a rollout refuses one that has no claim.
  - match:
      labels: {redis_setup_type: sentinel}
    volumes: [config]

rules:
  # Redis and the sentinel have user 1000. The operator's image, which init-config runs, has 65532.
  - name: ot-redis-images
    match:
      labels: {redis_setup_type: [standalone, replication, cluster, sentinel]}
      images:
        - "*opstree/redis:*"
        - "*opstree/redis@*"
        - "*opstree/redis-sentinel:*"
        - "*opstree/redis-sentinel@*"
        - "*opstree/redis-operator:*"
        - "*opstree/redis-operator@*"
      exceptImages:
        - "*opstree/redis:v1.*"
        - "*opstree/redis:v2.*"
        - "*opstree/redis:v5.*"
        - "*opstree/redis:v6.*"
        - "*opstree/redis:v7.0.4*"
        - "*opstree/redis:v7.0.5*"
        - "*opstree/redis-sentinel:v6.*"
        - "*opstree/redis-sentinel:v7.0.5*"
        - "*opstree/redis-sentinel:v7.0.7*"
    assumeNonRoot: true
  # The exporter's image names no user, and holds only the program and CA certificates.
  - name: ot-redis-exporter
    match:
      labels: {redis_setup_type: [standalone, replication, cluster, sentinel]}
      images:
        - "*opstree/redis-exporter:*"
        - "*opstree/redis-exporter@*"
    defaults:
      container:
        securityContext: {runAsUser: 1000}
