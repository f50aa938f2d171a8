operator: Percona Operator for MySQL (XtraDB Cluster)
readFrom: percona/percona-xtradb-cluster-operator 1.20.0 (b3b0b10a7)
run: with 1.12.0 on a control plane
caveats:
  - "No label marks the member that takes the writes, so a rollout may replace it first, and its connections are then cut."
  - "The pmm-client container and your own sidecars get no user from this preset, so each needs a runAsUser if its image names no numeric one."
  - "With a crVersion below 1.16.0, backup and restore pods lack the operator's labels, and this preset does not match them."
  - "Builds of percona-xtrabackup 2.4 before August 2025, and of 8.0 before July 2022, run as root, so runAsNonRoot stops them and the preset leaves them out."
  - "On OpenShift the operator sets no fsGroup, so leave it out of the settings there."

otherImages: ["*percona/pmm-client:*"]

kinds:
  - {group: pxc.percona.com, kind: PerconaXtraDBCluster, plural: perconaxtradbclusters}
  - {group: pxc.percona.com, kind: PerconaXtraDBClusterBackup, plural: perconaxtradbclusterbackups, isOneRun: true}
  - {group: pxc.percona.com, kind: PerconaXtraDBClusterRestore, plural: perconaxtradbclusterrestores, isOneRun: true}

# A podSecurityContext replaces the operator's default as a whole. The init containers take the containerSecurityContext
# of their component, unless spec.initContainer has one.
pods:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}
      containers: [logs, logrotate]
    kind: PerconaXtraDBCluster
    onlyIf: spec.logcollector.enabled
    settings:
      spec.logcollector.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}
      containers: [pmm-client]
    operatorSetting: "fill in spec.pmm.containerSecurityContext, with the numeric user of your pmm-client image"
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pxc}
      containers: [xtrabackup]
    kind: PerconaXtraDBCluster
    noSettingFor: "the sidecar xtrabackup"
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: haproxy}
    kind: PerconaXtraDBCluster
    onlyIf: spec.haproxy.enabled
    settings:
      spec.haproxy.podSecurityContext: {seccompProfile: {type: RuntimeDefault}}
      spec.haproxy.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: proxysql}
    kind: PerconaXtraDBCluster
    onlyIf: spec.proxysql.enabled
    settings:
      spec.proxysql.podSecurityContext: {fsGroup: 1001, supplementalGroups: [1001], seccompProfile: {type: RuntimeDefault}}
      spec.proxysql.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    noSettingFor: "the sidecars pxc-monit and proxysql-monit"
  # These two init containers take the setting of spec.pxc, although the rest of their pod takes the storage's.
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pitr}
      containers: [pitr-init]
    kind: PerconaXtraDBCluster
    settings:
      spec.pxc.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/restore-svc-name: "*"}
      containers: [backup-init]
    kind: PerconaXtraDBCluster
    settings:
      spec.pxc.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pitr}
    kind: PerconaXtraDBCluster
    onlyIf: spec.backup.storages
    settings:
      spec.backup.storages.*.podSecurityContext: {fsGroup: 1001, supplementalGroups: [1001], seccompProfile: {type: RuntimeDefault}}
      spec.backup.storages.*.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/backup-name: "*"}
    kind: PerconaXtraDBCluster
    onlyIf: spec.backup.storages
    settings:
      spec.backup.storages.*.podSecurityContext: {fsGroup: 1001, supplementalGroups: [1001], seccompProfile: {type: RuntimeDefault}}
      spec.backup.storages.*.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/restore-svc-name: "*"}
    kind: PerconaXtraDBCluster
    onlyIf: spec.backup.storages
    settings:
      spec.backup.storages.*.podSecurityContext: {fsGroup: 1001, supplementalGroups: [1001], seccompProfile: {type: RuntimeDefault}}
      spec.backup.storages.*.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  # The members, and the Jobs that restore them.
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}
    kind: PerconaXtraDBCluster
    settings:
      spec.pxc.podSecurityContext: {fsGroup: 1001, supplementalGroups: [1001], seccompProfile: {type: RuntimeDefault}}
      spec.pxc.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

clusters:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: pxc}
    labels: [app.kubernetes.io/instance]

scratch:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, app.kubernetes.io/component: [haproxy, proxysql, pitr]}
    volumes: [bin, haproxy-auto]

onDemand:
  - name: backup
    kind: PerconaXtraDBCluster
    enabledBy: [spec.backup.storages]
    ownerKind: Job
    from:
      image: spec.backup.image
      podSecurityContext: spec.backup.storages.*.podSecurityContext
      securityContext: spec.backup.storages.*.containerSecurityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/backup-name: example}
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
        initContainers: [{name: backup-init, image: "percona/percona-xtradb-cluster-operator:1.19.0"}]
        containers: [{name: xtrabackup, image: "percona/percona-xtrabackup:8.4.0-5.1"}]
  - name: restore
    kind: PerconaXtraDBCluster
    enabledBy: [spec.backup.storages]
    ownerKind: Job
    from:
      image: spec.backup.image
      podSecurityContext: spec.pxc.podSecurityContext
      securityContext: spec.pxc.containerSecurityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/restore-job-name: example}
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
        initContainers: [{name: backup-init, image: "percona/percona-xtradb-cluster-operator:1.19.0"}]
        containers: [{name: xtrabackup, image: "percona/percona-xtrabackup:8.4.0-5.1"}]
  # It serves a backup that is on a volume claim to the restore Job.
  - name: restore-source
    kind: PerconaXtraDBCluster
    enabledBy: [spec.backup.storages]
    ownerKind: PerconaXtraDBClusterRestore
    from:
      image: spec.backup.image
      podSecurityContext: spec.backup.storages.*.podSecurityContext
      securityContext: spec.backup.storages.*.containerSecurityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/restore-svc-name: example}
      spec:
        restartPolicy: Always
        securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
        initContainers: [{name: backup-init, image: "percona/percona-xtradb-cluster-operator:1.19.0"}]
        containers: [{name: ncat, image: "percona/percona-xtrabackup:8.4.0-5.1"}]
  - name: restore-prepare
    kind: PerconaXtraDBCluster
    enabledBy: [spec.backup.storages]
    ownerKind: Job
    from:
      image: spec.pxc.image
      podSecurityContext: spec.pxc.podSecurityContext
      securityContext: spec.pxc.containerSecurityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator, percona.com/restore-job-name: example}
      spec:
        restartPolicy: Never
        securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
        initContainers: [{name: pxc-init, image: "percona/percona-xtradb-cluster-operator:1.19.0"}]
        containers: [{name: mysqld, image: "percona/percona-xtradb-cluster:8.4.7-7.1"}]

rules:
  # The operator's image, which the init containers run, has user 2. The others have 1001.
  - name: percona-xtradb-images
    match:
      labels: {app.kubernetes.io/managed-by: percona-xtradb-cluster-operator}
      images:
        - "*percona/percona-xtradb-cluster-operator:*"
        - "*percona/percona-xtradb-cluster-operator@*"
        - "*perconalab/percona-xtradb-cluster-operator:*"
        - "*perconalab/percona-xtradb-cluster-operator@*"
        - "*percona/percona-xtradb-cluster:*"
        - "*percona/percona-xtradb-cluster@*"
        - "*percona/percona-xtrabackup:*"
        - "*percona/percona-xtrabackup@*"
        - "*percona/haproxy:*"
        - "*percona/haproxy@*"
        - "*percona/proxysql2:*"
        - "*percona/proxysql2@*"
        - "*percona/proxysql3:*"
        - "*percona/proxysql3@*"
        - "*percona/fluentbit:*"
        - "*percona/fluentbit@*"
        - "*perconalab/fluentbit:*"
        - "*perconalab/fluentbit@*"
      # These may have been built with no user.
      exceptImages:
        - "*percona/percona-xtrabackup:2.4*"
        - "*percona/percona-xtrabackup:8.0.1*"
        - "*percona/percona-xtrabackup:8.0.2*"
    assumeNonRoot: true
