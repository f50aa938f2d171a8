# cloudnative-pg/cloudnative-pg at a95a534db.
# USER: not read, since every pod sets its own (26; the pooler 998).
apiVersion: v1
kind: Pod
metadata:
  name: orders-1
  labels:
    app.kubernetes.io/managed-by: cloudnative-pg
    cnpg.io/cluster: orders
    cnpg.io/instanceName: orders-1
    cnpg.io/instanceRole: primary
    cnpg.io/podRole: instance
  ownerReferences:
    - {apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: orders, uid: ead013f9-f57a-52c6-a45d-e18a9af89a4f, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 26, runAsGroup: 26, fsGroup: 26, seccompProfile: {type: RuntimeDefault}}
  initContainers:
    - name: bootstrap-controller
      image: cloudnative-pg/cloudnative-pg:1.30.0
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: scratch-data, mountPath: /controller}]
  containers:
    - name: postgres
      image: cloudnative-pg/postgresql:18.6-system-trixie
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: pgdata, mountPath: /var/lib/postgresql/data}, {name: scratch-data, mountPath: /controller}, {name: shm, mountPath: /dev/shm}]
  volumes:
    - {name: pgdata, persistentVolumeClaim: {claimName: orders-1}}
    - {name: scratch-data, emptyDir: {}}
    - {name: shm, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-rw-6b9c8d7f54-m7p2w
  labels:
    app.kubernetes.io/managed-by: cloudnative-pg
    cnpg.io/cluster: orders
    cnpg.io/podRole: pooler
    cnpg.io/poolerName: orders-rw
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-rw-6b9c8d7f54, uid: 51e0bec7-f63f-5f5d-9624-dd731be0e143, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 998, runAsGroup: 996, fsGroup: 996, seccompProfile: {type: RuntimeDefault}}
  initContainers:
    - name: bootstrap-controller
      image: cloudnative-pg/cloudnative-pg:1.30.0
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: scratch-data, mountPath: /controller}]
  containers:
    - name: pgbouncer
      image: cloudnative-pg/pgbouncer:1.25.1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: scratch-data, mountPath: /controller}]
  volumes:
    - {name: scratch-data, emptyDir: {}}
---
apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: orders}
spec:
  instances: 3
  storage: {size: 1Gi}
  backup:
    volumeSnapshot: {className: snapshots}
