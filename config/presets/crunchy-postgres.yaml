operator: Crunchy Postgres for Kubernetes
readFrom: CrunchyData/postgres-operator 6.0.3 (0fbac3062)
caveats:
  - "The resource has no securityContext, so a version that sets no seccomp profile meets restricted only through podmend."
  - "The switchover command leaves spec.patroni.switchover enabled in the resource."

kinds:
  - {group: postgres-operator.crunchydata.com, kind: PostgresCluster, plural: postgresclusters}
  - {group: postgres-operator.crunchydata.com, kind: PGUpgrade, plural: pgupgrades, isOneRun: true}
  - {group: postgres-operator.crunchydata.com, kind: PGAdmin, plural: pgadmins}

# Percona's operator is a fork that uses the same labels, so each match leaves its pods out.
pods:
  - match:
      labels: {postgres-operator.crunchydata.com/cluster: "*"}
      exceptLabels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
    passes: true
  - match:
      labels: {postgres-operator.crunchydata.com/pgadmin: "*"}
    passes: true

# Each instance has a StatefulSet of its own.
clusters:
  - match:
      labels: {postgres-operator.crunchydata.com/cluster: "*", postgres-operator.crunchydata.com/instance: "*"}
      exceptLabels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
      ownerKinds: [StatefulSet]
    labels: [postgres-operator.crunchydata.com/cluster]
primary:
  match:
    labels: {postgres-operator.crunchydata.com/role: master}
    exceptLabels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
  # One patch, so that an old annotation, target or type of Failover in the resource has no effect. Patroni picks the candidate.
  switchover: >-
    kubectl patch postgresclusters.postgres-operator.crunchydata.com -n {namespace} {cluster} --type merge -p
    '{"metadata":{"annotations":{"postgres-operator.crunchydata.com/trigger-switchover":"'$(date +%s)'"}},"spec":{"patroni":{"switchover":{"enabled":true,"type":"Switchover","targetInstance":null}}}}'
scratch:
  - match:
      labels: {postgres-operator.crunchydata.com/cluster: "*"}
      exceptLabels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
    volumes: [tmp]

onDemand:
  - name: backup
    kind: PostgresCluster
    enabledBy: [spec.backups.pgbackrest.repos]
    ownerKind: Job
    pod:
      metadata:
        labels:
          postgres-operator.crunchydata.com/cluster: example
          postgres-operator.crunchydata.com/pgbackrest: ""
          postgres-operator.crunchydata.com/pgbackrest-backup: replica-create
      spec:
        restartPolicy: Never
        securityContext: {fsGroupChangePolicy: OnRootMismatch}
        containers:
          - name: pgbackrest
            image: crunchydata/crunchy-pgbackrest:ubi9
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: restore
    kind: PostgresCluster
    enabledBy: [spec.backups.pgbackrest.repos, spec.dataSource]
    ownerKind: Job
    pod:
      metadata:
        labels:
          postgres-operator.crunchydata.com/cluster: example
          postgres-operator.crunchydata.com/pgbackrest: ""
          postgres-operator.crunchydata.com/pgbackrest-restore: ""
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
        initContainers:
          - name: nss-wrapper-init
            image: crunchydata/crunchy-postgres:ubi9-17
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: pgbackrest-restore
            image: crunchydata/crunchy-postgres:ubi9-17
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: upgrade
    kind: PGUpgrade
    enabledBy: [spec]
    ownerKind: Job
    pod:
      metadata:
        labels:
          postgres-operator.crunchydata.com/cluster: example
          postgres-operator.crunchydata.com/pgupgrade: example
          postgres-operator.crunchydata.com/role: pgupgrade
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
        containers:
          - name: database
            image: crunchydata/crunchy-upgrade:ubi9
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
