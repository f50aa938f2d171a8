# CrunchyData/postgres-operator at 0fbac3062. The source names no image tags, so these are placeholders.
# USER: postgres, pgbackrest and upgrade 26; pgbouncer 2.
apiVersion: v1
kind: Pod
metadata:
  name: orders-main-7xkq-0
  labels:
    postgres-operator.crunchydata.com/cluster: orders
    postgres-operator.crunchydata.com/data: postgres
    postgres-operator.crunchydata.com/instance: orders-main-7xkq
    postgres-operator.crunchydata.com/instance-set: main
    postgres-operator.crunchydata.com/role: master
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-main-7xkq, uid: d4131c47-dbeb-5535-9738-cbc318adc5ae, controller: true}
spec:
  securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
  initContainers:
    - name: postgres-startup
      image: crunchydata/crunchy-postgres:ubi9-17
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}, {name: tmp, mountPath: /tmp}]
    - name: nss-wrapper-init
      image: crunchydata/crunchy-postgres:ubi9-17
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
  containers:
    - name: database
      image: crunchydata/crunchy-postgres:ubi9-17
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}, {name: tmp, mountPath: /tmp}, {name: dshm, mountPath: /dev/shm}]
    - name: replication-cert-copy
      image: crunchydata/crunchy-postgres:ubi9-17
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
    - name: pgbackrest
      image: crunchydata/crunchy-pgbackrest:ubi9
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}, {name: tmp, mountPath: /tmp}]
  volumes:
    - {name: postgres-data, persistentVolumeClaim: {claimName: orders-main-7xkq-pgdata}}
    - {name: tmp, emptyDir: {}}
    - {name: dshm, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-repo-host-0
  labels:
    postgres-operator.crunchydata.com/cluster: orders
    postgres-operator.crunchydata.com/data: pgbackrest
    postgres-operator.crunchydata.com/pgbackrest: ""
    postgres-operator.crunchydata.com/pgbackrest-dedicated: ""
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-repo-host, uid: 39eba324-1666-58ea-b7cf-65ed789e640d, controller: true}
spec:
  securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
  initContainers:
    - name: nss-wrapper-init
      image: crunchydata/crunchy-pgbackrest:ubi9
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
  containers:
    - name: pgbackrest
      image: crunchydata/crunchy-pgbackrest:ubi9
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: repo1, mountPath: /pgbackrest/repo1}, {name: tmp, mountPath: /tmp}]
  volumes:
    - {name: repo1, persistentVolumeClaim: {claimName: orders-repo1}}
    - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-pgbouncer-7f6d5c8b94-q8r5t
  labels:
    postgres-operator.crunchydata.com/cluster: orders
    postgres-operator.crunchydata.com/role: pgbouncer
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-pgbouncer-7f6d5c8b94, uid: 611ea5fb-4d06-5501-a896-fa9e63cf1db6, controller: true}
spec:
  securityContext: {fsGroup: 2, fsGroupChangePolicy: OnRootMismatch}
  containers:
    - name: pgbouncer
      image: crunchydata/crunchy-pgbouncer:ubi9
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    - name: pgbouncer-config
      image: crunchydata/crunchy-pgbouncer:ubi9
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
---
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PostgresCluster
metadata: {name: orders}
spec:
  postgresVersion: 17
  instances:
    - name: main
      replicas: 3
      dataVolumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  backups:
    pgbackrest:
      repos:
        - name: repo1
          schedules: {full: "0 1 * * *"}
          volume:
            volumeClaimSpec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: postgres-operator.crunchydata.com/v1beta1
kind: PGUpgrade
metadata: {name: orders-18}
spec: {postgresClusterName: orders, fromPostgresVersion: 17, toPostgresVersion: 18}
