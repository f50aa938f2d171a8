# Pods that Spotahome's Redis operator 995639b6 has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: rfr-cache-0
  labels: {app.kubernetes.io/component: redis, app.kubernetes.io/managed-by: redis-operator, app.kubernetes.io/name: cache, app.kubernetes.io/part-of: redis-failover,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: rfr-cache-5fcbcb8576, redisfailovers-role: master, redisfailovers.databases.spotahome.com/name: cache,
    statefulset.kubernetes.io/pod-name: rfr-cache-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: rfr-cache, uid: 741bcc8a-fba5-442f-a092-890468bc89e0, controller: true}
spec:
  securityContext: {fsGroup: 1000, runAsGroup: 1000, runAsNonRoot: true, runAsUser: 1000}
  containers:
  - name: redis
    image: redis:7
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      privileged: false
      readOnlyRootFilesystem: true
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
    ports:
    - {containerPort: 6379}
    volumeMounts:
    - {name: redis-config, mountPath: /redis}
    - {name: redis-shutdown-config, mountPath: /redis-shutdown}
    - {name: redis-readiness-config, mountPath: /redis-readiness}
    - {name: redis-data, mountPath: /data}
  volumes:
  - configMap: {defaultMode: 420, name: rfr-cache}
    name: redis-config
  - configMap: {defaultMode: 484, name: rfr-s-cache}
    name: redis-shutdown-config
  - configMap: {defaultMode: 484, name: rfr-readiness-cache}
    name: redis-readiness-config
  - emptyDir: {}
    name: redis-data
---
apiVersion: v1
kind: Pod
metadata:
  name: rfr-cache-1
  labels: {app.kubernetes.io/component: redis, app.kubernetes.io/managed-by: redis-operator, app.kubernetes.io/name: cache, app.kubernetes.io/part-of: redis-failover,
    apps.kubernetes.io/pod-index: '1', controller-revision-hash: rfr-cache-5fcbcb8576, redisfailovers-role: slave, redisfailovers.databases.spotahome.com/name: cache,
    statefulset.kubernetes.io/pod-name: rfr-cache-1}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: rfr-cache, uid: 741bcc8a-fba5-442f-a092-890468bc89e0, controller: true}
spec:
  securityContext: {fsGroup: 1000, runAsGroup: 1000, runAsNonRoot: true, runAsUser: 1000}
  containers:
  - name: redis
    image: redis:7
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      privileged: false
      readOnlyRootFilesystem: true
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
    ports:
    - {containerPort: 6379}
    volumeMounts:
    - {name: redis-config, mountPath: /redis}
    - {name: redis-shutdown-config, mountPath: /redis-shutdown}
    - {name: redis-readiness-config, mountPath: /redis-readiness}
    - {name: redis-data, mountPath: /data}
  volumes:
  - configMap: {defaultMode: 420, name: rfr-cache}
    name: redis-config
  - configMap: {defaultMode: 484, name: rfr-s-cache}
    name: redis-shutdown-config
  - configMap: {defaultMode: 484, name: rfr-readiness-cache}
    name: redis-readiness-config
  - emptyDir: {}
    name: redis-data
---
apiVersion: v1
kind: Pod
metadata:
  name: rfs-cache-59df686df6-jlx77
  labels: {app.kubernetes.io/component: sentinel, app.kubernetes.io/managed-by: redis-operator, app.kubernetes.io/name: cache, app.kubernetes.io/part-of: redis-failover,
    pod-template-hash: 59df686df6, redisfailovers.databases.spotahome.com/name: cache}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: rfs-cache-59df686df6, uid: 5e9766ef-7dfc-4150-8778-20f1cbe412dd, controller: true}
spec:
  securityContext: {fsGroup: 1000, runAsGroup: 1000, runAsNonRoot: true, runAsUser: 1000}
  initContainers:
  - name: sentinel-config-copy
    image: redis:7
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      privileged: false
      readOnlyRootFilesystem: true
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
    resources:
      limits: {cpu: 10m, memory: 32Mi}
      requests: {cpu: 10m, memory: 32Mi}
    volumeMounts:
    - {name: sentinel-config, mountPath: /redis}
    - {name: sentinel-config-writable, mountPath: /redis-writable}
  containers:
  - name: sentinel
    image: redis:7
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      privileged: false
      readOnlyRootFilesystem: true
      runAsGroup: 1000
      runAsNonRoot: true
      runAsUser: 1000
    ports:
    - {containerPort: 26379}
    volumeMounts:
    - {name: sentinel-config-writable, mountPath: /redis}
  volumes:
  - configMap: {defaultMode: 420, name: rfs-cache}
    name: sentinel-config
  - emptyDir: {}
    name: sentinel-config-writable
