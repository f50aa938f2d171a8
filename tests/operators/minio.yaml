# minio/operator at 0ee2c254. Secrets are left out.
# Image USER: not read, since the pods set 1000.
apiVersion: v1
kind: Pod
metadata:
  name: demo-pool-0-0
  labels:
    v1.min.io/tenant: demo
    v1.min.io/pool: pool-0
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-pool-0, uid: d4dbefc5-a5a9-4474-af08-d08dc63b8be2, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
  initContainers:
    - name: validate-arguments
      image: minio/operator-sidecar:v7.0.1
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      volumeMounts: [{name: cfg-vol, mountPath: /tmp/minio/}]
  containers:
    - name: minio
      image: minio/minio:RELEASE.2025-04-08T15-41-24Z
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      volumeMounts: [{name: cfg-vol, mountPath: /tmp/minio/}, {name: data0, mountPath: /export}]
    - name: sidecar
      image: minio/operator-sidecar:v7.0.1
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      volumeMounts: [{name: cfg-vol, mountPath: /tmp/minio/}]
  volumes:
    - {name: data0, persistentVolumeClaim: {claimName: data0-demo-pool-0-0}}
    - {name: cfg-vol, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: demo-kes-0
  labels:
    v1.min.io/kes: demo-kes
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-kes, uid: 8e5d8462-2e80-4a2e-9004-f44afabf206d, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
  containers:
    - name: kes
      image: minio/kes:2025-03-12T09-35-18Z
      securityContext: {}
---
apiVersion: minio.min.io/v2
kind: Tenant
metadata: {name: demo}
spec:
  configuration: {name: demo-env}
  pools:
    - name: pool-0
      servers: 4
      volumesPerServer: 1
      volumeClaimTemplate:
        metadata: {name: data}
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  kes: {replicas: 2, kesSecret: {name: demo-kes}}
