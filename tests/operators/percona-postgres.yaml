# percona/percona-postgresql-operator at adafb34ff, with extension storage on, which adds the two extension-* containers.
# USER: postgresql and pgbackrest 26; pgbouncer 1001; the operator 2.
apiVersion: v1
kind: Pod
metadata:
  name: orders-main-7xkq-0
  labels:
    app.kubernetes.io/managed-by: percona-postgresql-operator
    postgres-operator.crunchydata.com/cluster: orders
    postgres-operator.crunchydata.com/data: postgres
    postgres-operator.crunchydata.com/instance: orders-main-7xkq
    postgres-operator.crunchydata.com/instance-set: main
    postgres-operator.crunchydata.com/role: primary
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders-main-7xkq, uid: d4131c47-dbeb-5535-9738-cbc318adc5ae, controller: true}
spec:
  securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
  initContainers:
    - name: postgres-startup
      image: percona/percona-distribution-postgresql:17.6-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}, {name: tmp, mountPath: /tmp}]
    - name: database-init
      image: percona/percona-postgresql-operator:3.1.0
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}]
    - name: extension-relocator-17
      image: percona/percona-distribution-postgresql:17.6-1
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}]
    - name: extension-installer-17
      image: percona/percona-postgresql-operator:3.1.0
      securityContext: {runAsUser: 26}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}]
    - name: nss-wrapper-init
      image: percona/percona-distribution-postgresql:17.6-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
  containers:
    - name: database
      image: percona/percona-distribution-postgresql:17.6-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: postgres-data, mountPath: /pgdata}, {name: tmp, mountPath: /tmp}, {name: dshm, mountPath: /dev/shm}]
    - name: replication-cert-copy
      image: percona/percona-distribution-postgresql:17.6-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
    - name: pgbackrest
      image: percona/percona-pgbackrest:2.56.0-1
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
    app.kubernetes.io/managed-by: percona-postgresql-operator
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
      image: percona/percona-pgbackrest:2.56.0-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      volumeMounts: [{name: tmp, mountPath: /tmp}]
  containers:
    - name: pgbackrest
      image: percona/percona-pgbackrest:2.56.0-1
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
    app.kubernetes.io/managed-by: percona-postgresql-operator
    postgres-operator.crunchydata.com/cluster: orders
    postgres-operator.crunchydata.com/role: pgbouncer
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-pgbouncer-7f6d5c8b94, uid: 611ea5fb-4d06-5501-a896-fa9e63cf1db6, controller: true}
spec:
  securityContext: {fsGroupChangePolicy: OnRootMismatch}
  containers:
    - name: pgbouncer
      image: percona/percona-pgbouncer:1.24.1-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    - name: pgbouncer-config
      image: percona/percona-pgbouncer:1.24.1-1
      securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
---
apiVersion: pgv2.percona.com/v2
kind: PerconaPGCluster
metadata: {name: orders}
spec:
  crVersion: 3.1.0
  image: percona/percona-distribution-postgresql:17.6-1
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
apiVersion: pgv2.percona.com/v2
kind: PerconaPGUpgrade
metadata: {name: orders-18}
spec:
  postgresClusterName: orders
  image: percona/percona-postgresql-operator:3.1.0-upgrade
  fromPostgresVersion: 17
  toPostgresVersion: 18
  toPostgresImage: percona/percona-distribution-postgresql:18
  toPgBouncerImage: percona/percona-pgbouncer:1.24.1-1
  toPgBackRestImage: percona/percona-pgbackrest:2.56.0-1
