operator: Percona Operator for PostgreSQL
readFrom: percona/percona-postgresql-operator 3.1.0 (adafb34ff)
caveats:
  - "Before crVersion 2.3.0 the pods have only Crunchy's labels, so this preset does not know them."
  - "The PMM client has no securityContext unless you give it one, and the preset gives it no user."
  - "The switchover command leaves spec.patroni.switchover enabled in the resource."

kinds:
  - {group: pgv2.percona.com, kind: PerconaPGCluster, plural: perconapgclusters}
  - {group: pgv2.percona.com, kind: PerconaPGUpgrade, plural: perconapgupgrades, isOneRun: true}
  # The operator makes one of these from each of the two above, and they own the workloads.
  - {group: upstream.pgv2.percona.com, kind: PostgresCluster, plural: postgresclusters}
  - {group: upstream.pgv2.percona.com, kind: PGUpgrade, plural: pgupgrades, isOneRun: true}

otherImages: ["*percona/pmm-client:*"]

pods:
  - match:
      labels: {postgres-operator.crunchydata.com/cluster: "*"}
      containers: ["extension-relocator-*", "extension-installer-*"]
    kind: PerconaPGCluster
    noSettingFor: "the init containers extension-relocator and extension-installer"
  - match:
      labels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
      containers: [pmm-client]
    operatorSetting: "set spec.pmm.containerSecurityContext of the PerconaPGCluster to a value that meets restricted, with the image's numeric user"
  - match:
      labels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
    passes: true
  # An upgrade's pods have only Crunchy's labels.
  - match:
      labels: {postgres-operator.crunchydata.com/pgupgrade: "*"}
      images: ["*percona/*"]
    passes: true
  # Before crVersion 2.8.0, a pod with no labels asks Patroni for its version.
  - match:
      ownerKinds: [PerconaPGCluster]
    kind: PerconaPGCluster
    onlyIfMatches: {spec.crVersion: ["2.[0-7].*"]}
    operatorSetting: "upgrade the cluster to crVersion 2.8.0 or later"

# Each instance has a StatefulSet of its own.
clusters:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-postgresql-operator, postgres-operator.crunchydata.com/instance: "*"}
      ownerKinds: [StatefulSet]
    labels: [postgres-operator.crunchydata.com/cluster]
primary:
  # The role is master before Patroni 4.
  match:
    labels: {app.kubernetes.io/managed-by: percona-postgresql-operator, postgres-operator.crunchydata.com/role: [primary, master]}
  # One patch, so that an old annotation, target or type of Failover in the resource has no effect. Patroni picks the candidate.
  switchover: >-
    kubectl patch perconapgclusters.pgv2.percona.com -n {namespace} {cluster} --type merge -p
    '{"metadata":{"annotations":{"pgv2.percona.com/trigger-switchover":"'$(date +%s)'"}},"spec":{"patroni":{"switchover":{"enabled":true,"type":"Switchover","targetInstance":null}}}}'
scratch:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-postgresql-operator}
    volumes: [tmp, crunchy-bin]

onDemand:
  - name: backup
    kind: PerconaPGCluster
    enabledBy: [spec.backups.pgbackrest.repos]
    ownerKind: Job
    pod:
      metadata:
        labels:
          app.kubernetes.io/managed-by: percona-postgresql-operator
          postgres-operator.crunchydata.com/cluster: example
          postgres-operator.crunchydata.com/pgbackrest: ""
          postgres-operator.crunchydata.com/pgbackrest-backup: replica-create
      spec:
        restartPolicy: Never
        securityContext: {fsGroupChangePolicy: OnRootMismatch}
        initContainers:
          - name: pgbackrest-init
            image: percona/percona-postgresql-operator:3.1.0
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: pgbackrest
            image: percona/percona-pgbackrest:2.56.0-1
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: restore
    kind: PerconaPGCluster
    enabledBy: [spec.backups.pgbackrest.repos, spec.dataSource]
    ownerKind: Job
    pod:
      metadata:
        labels:
          app.kubernetes.io/managed-by: percona-postgresql-operator
          postgres-operator.crunchydata.com/cluster: example
          postgres-operator.crunchydata.com/pgbackrest: ""
          postgres-operator.crunchydata.com/pgbackrest-restore: ""
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 26, fsGroupChangePolicy: OnRootMismatch}
        initContainers:
          - name: nss-wrapper-init
            image: percona/percona-distribution-postgresql:17.6-1
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: pgbackrest-restore
            image: percona/percona-distribution-postgresql:17.6-1
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: upgrade
    kind: PerconaPGUpgrade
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
            image: percona/percona-postgresql-operator:3.1.0-upgrade
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}

# The installer needs no rule: it declares user 26.
rules:
  - name: percona-postgres-relocator
    match:
      labels: {postgres-operator.crunchydata.com/cluster: "*"}
      containers: ["extension-relocator-*"]
      images:
        - "*percona/percona-distribution-postgresql:*"
        - "*percona/percona-distribution-postgresql@*"
        - "*percona/percona-postgresql-operator:*"
        - "*percona/percona-postgresql-operator@*"
    assumeNonRoot: true
