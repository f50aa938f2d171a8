# spotahome/redis-operator at 632aa3da.
# Image USER: not read, since the pods set 1000.
apiVersion: v1
kind: Pod
metadata:
  name: rfr-demo-0
  labels:
    app.kubernetes.io/part-of: redis-failover
    app.kubernetes.io/component: redis
    app.kubernetes.io/name: demo
    redisfailovers-role: master
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: rfr-demo, uid: f6468b45-0e2e-480e-8a56-4688df91c010, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  containers:
    - name: redis
      image: redis:6.2.6-alpine
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: redis-config, mountPath: /redis}, {name: redis-data, mountPath: /data}]
  volumes:
    - {name: redis-data, emptyDir: {}}
    - {name: redis-config, configMap: {name: rfr-demo}}
---
apiVersion: v1
kind: Pod
metadata:
  name: rfs-demo-7d9c6b5f8-m4t7z
  labels:
    app.kubernetes.io/part-of: redis-failover
    app.kubernetes.io/component: sentinel
    app.kubernetes.io/name: demo
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: rfs-demo-7d9c6b5f8, uid: d6cf782e-4136-41fb-82ce-a85756f21d1c, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000}
  initContainers:
    - name: sentinel-config-copy
      image: redis:6.2.6-alpine
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: sentinel-config, mountPath: /redis}, {name: sentinel-config-writable, mountPath: /redis-writable}]
  containers:
    - name: sentinel
      image: redis:6.2.6-alpine
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        privileged: false
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      volumeMounts: [{name: sentinel-config-writable, mountPath: /redis}]
  volumes:
    - {name: sentinel-config-writable, emptyDir: {}}
    - {name: sentinel-config, configMap: {name: rfs-demo-7d9c6b5f8}}
---
apiVersion: databases.spotahome.com/v1
kind: RedisFailover
metadata: {name: demo}
spec:
  redis: {replicas: 3}
  sentinel: {replicas: 3}
