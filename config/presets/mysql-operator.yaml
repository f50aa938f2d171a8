operator: MySQL Operator
readFrom: mysql/mysql-operator 2.2.2 (aec777a)
caveats:
  - "Without fixdatadir and fixdumpdir, nothing makes user 27 the owner of a new volume's top directory or closes it to mode 0700."
  - "The metrics container logs in through a socket as user 2, so no rule may override its runAsUser."
  - "The operator ignores an edit of spec.podSpec on a running cluster; the mysql-operator-sources preset applies it."
  - "Do not use spec.datadirPermissions.setRightsUsingInitContainer: false. It does nothing on an existing cluster, and if it was set at creation, a version change adds a fixdatadir with no command."
  - "Backup pods have no podSpec and no switch, and only a backup to a volume claim has fixdumpdir."

kinds:
  - {group: mysql.oracle.com, kind: InnoDBCluster, plural: innodbclusters}
  - {group: mysql.oracle.com, kind: MySQLBackup, plural: mysqlbackups, isOneRun: true}

# The operator merges a podSpec into its own, so the settings need not repeat its user.
pods:
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      containers: [fixdatadir]
    noSettingFor: "the init container fixdatadir"
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      exceptLabels: {mysql.oracle.com/instance-type: read-replica}
    kind: InnoDBCluster
    settings:
      spec.podSpec.securityContext: {seccompProfile: {type: RuntimeDefault}}
    onlyAtCreation: true
    noSettingFor: "the init container fixdatadir"
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld, mysql.oracle.com/instance-type: read-replica}
    kind: InnoDBCluster
    settings:
      spec.readReplicas[].podSpec.securityContext: {seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.readReplicas
    onlyAtCreation: true
    noSettingFor: "the init container fixdatadir"
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqlrouter}
    kind: InnoDBCluster
    settings:
      spec.router.podSpec.securityContext: {seccompProfile: {type: RuntimeDefault}}
    onlyAtCreation: true
  # The operator labels a backup's Job but not its pod, so the pod is known by its image.
  - match:
      ownerKinds: [Job]
      images: ["*/community-operator:*", "*/community-operator@*", "*/enterprise-operator:*", "*/enterprise-operator@*"]
    kind: InnoDBCluster
    onlyIf: spec.backupProfiles
    noSettingFor: "a backup pod's securityContext and its init container fixdumpdir"

clusters:
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
    labels: [mysql.oracle.com/cluster]
primary:
  match:
    labels: {mysql.oracle.com/cluster-role: PRIMARY}
scratch:
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqlrouter}
    volumes: [tmpdir]

onDemand:
  # A backup to a volume claim. A restore runs in the server's sidecar and makes no pod.
  - name: backup
    kind: InnoDBCluster
    enabledBy: [spec.backupSchedules, spec.backupProfiles]
    ownerKind: Job
    pod:
      metadata: {}
      spec:
        restartPolicy: Never
        securityContext: {runAsUser: 27, runAsGroup: 27, fsGroup: 27}
        initContainers:
          - name: fixdumpdir
            image: mysql/community-operator:9.1.0-2.2.2
            securityContext: {runAsUser: 0}
        containers:
          - name: operator-backup-job
            image: mysql/community-operator:9.1.0-2.2.2
            securityContext: {allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}

# The router needs no rule: the built-in defaults take it to restricted.
rules:
  - name: mysql-sidecar-requests
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      containers: [sidecar]
    defaults:
      container:
        resources:
          requests: {cpu: 20m, memory: 160Mi}
  # Both init containers run as root only to chown a volume, which fsGroup makes writable instead.
  - name: mysql-no-fixdatadir
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      hasFsGroup: true
    removeInitContainers: [fixdatadir]
  - name: mysql-no-fixdumpdir
    match:
      images: ["*/community-operator:*", "*/community-operator@*", "*/enterprise-operator:*", "*/enterprise-operator@*"]
      hasFsGroup: true
    removeInitContainers: [fixdumpdir]
