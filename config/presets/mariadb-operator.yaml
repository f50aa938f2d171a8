operator: MariaDB Operator
readFrom: mariadb-operator/mariadb-operator 26.6.0 (8970edf8)
caveats:
  - "A podSecurityContext in a resource replaces the operator's as a whole, so repeat its user, group and fsGroup."
  - "A SqlJob's pod has no labels and declares no user, so the preset cannot mend it; podmend fix writes user 999 into the SqlJob."
  - "The switchover command is for replication; for Galera use the path /spec/galera/primary/podIndex, and behind MaxScale set the MaxScale's spec.primaryServer instead."
  - "The pods have no label that names the operator, so another MariaDB StatefulSet with the same labels can be taken for the operator's."
  - "The image of MaxScale's exporter was not read, so the preset gives it no user."

otherImages: ["mariadb:*", "*library/mariadb:*", "*mariadb/maxscale:*"]

kinds:
  - {group: k8s.mariadb.com, kind: MariaDB, plural: mariadbs}
  - {group: k8s.mariadb.com, kind: MaxScale, plural: maxscales}
  - {group: k8s.mariadb.com, kind: Backup, plural: backups}
  - {group: k8s.mariadb.com, kind: PhysicalBackup, plural: physicalbackups}
  - {group: k8s.mariadb.com, kind: Restore, plural: restores, isOneRun: true}
  - {group: k8s.mariadb.com, kind: SqlJob, plural: sqljobs}

# helm.sh/chart leaves out the pods of other MariaDB charts.
pods:
  - match:
      labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
      containers: [agent]
    kind: MariaDB
    onlyIf: spec.galera.enabled
    settings:
      spec.galera.agent.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
      containers: [agent]
    kind: MariaDB
    onlyIf: spec.replication.enabled
    settings:
      spec.replication.agent.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  # The CRD refuses an initContainer with no image, and an image written to Git would stay behind at the next upgrade.
  - match:
      labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
      containers: [init]
    operatorSetting: "set both image and securityContext under spec.galera.initContainer or spec.replication.initContainer of the MariaDB"
  - match:
      labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
    kind: MariaDB
    settings:
      spec.podSecurityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/name: maxscale, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
    kind: MaxScale
    settings:
      spec.podSecurityContext: {runAsNonRoot: true, runAsUser: 998, runAsGroup: 996, fsGroup: 996, seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/name: exporter, app.kubernetes.io/instance: "*"}
      images: ["*prom/mysqld-exporter:*", "*prom/mysqld-exporter@*", "*prometheus/mysqld-exporter:*", "*prometheus/mysqld-exporter@*"]
    kind: MariaDB
    onlyIf: spec.metrics.enabled
    settings:
      spec.metrics.exporter.podSecurityContext: {runAsNonRoot: true, runAsUser: 65534, seccompProfile: {type: RuntimeDefault}}
      spec.metrics.exporter.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/name: exporter, app.kubernetes.io/instance: "*"}
      images: ["*/maxscale-prometheus-exporter*"]
    kind: MaxScale
    onlyIf: spec.metrics.enabled
    operatorSetting: "set podSecurityContext, with a runAsUser, and securityContext under spec.metrics.exporter of the MaxScale"
  # Backup and restore pods have no labels, so they are known by the operator's image, and cannot be told apart.
  - match:
      ownerKinds: [Job]
      images: ["*/mariadb-operator:*", "*/mariadb-operator@*"]
    operatorSetting: "set spec.podSecurityContext (with user, group and fsGroup 999) and spec.securityContext of the Backup, PhysicalBackup or Restore"
  - match: &backup
      ownerKinds: [Job]
      images: ["*/mariadb-operator:*", "*/mariadb-operator@*"]
    kind: Backup
    settings: &settings
      spec.podSecurityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999, seccompProfile: {type: RuntimeDefault}}
      spec.securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - {match: *backup, kind: PhysicalBackup, settings: *settings}
  - {match: *backup, kind: Restore, settings: *settings}
  # Nothing tells a SqlJob's pod from other pods, so this entry only gives the settings of its resource.
  - {match: *backup, kind: SqlJob, settings: *settings}

clusters:
  - match:
      labels: {app.kubernetes.io/name: mariadb, app.kubernetes.io/instance: "*"}
      exceptLabels: {helm.sh/chart: "*"}
      ownerKinds: [StatefulSet]
    labels: [app.kubernetes.io/instance]
primary:
  match:
    labels: {k8s.mariadb.com/role: primary}
  # A JSON patch fails on a resource with no replication, where a merge patch would add that section.
  switchover: >-
    kubectl patch mariadbs.k8s.mariadb.com -n {namespace} {cluster} --type json -p
    '[{"op":"replace","path":"/spec/replication/primary/podIndex","value":{ordinal}}]'
scratch:
  - match:
      labels: {app.kubernetes.io/name: maxscale, app.kubernetes.io/instance: "*"}
    volumes: [run, log, cache]

onDemand:
  - name: backup
    kind: Backup
    enabledBy: [spec]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext, initSecurityContext: spec.securityContext}
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        initContainers:
          - name: mariadb
            image: mariadb:11.8.8
        containers:
          - name: mariadb-operator
            image: mariadb-operator/mariadb-operator:26.6.0
  # The Restore that holds its settings does not exist until it is needed.
  - name: restore
    kind: Backup
    enabledBy: [spec]
    ownerKind: Job
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        initContainers:
          - name: mariadb-operator
            image: mariadb-operator/mariadb-operator:26.6.0
        containers:
          - name: mariadb
            image: mariadb:11.8.8
  - name: physical-backup
    kind: PhysicalBackup
    enabledBy: [spec]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext, initSecurityContext: spec.securityContext}
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        initContainers:
          - name: mariadb
            image: mariadb:11.8.8
        containers:
          - name: mariadb-operator
            image: mariadb-operator/mariadb-operator:26.6.0
  - name: physical-restore
    kind: PhysicalBackup
    enabledBy: [spec]
    ownerKind: Job
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        initContainers:
          - name: mariadb-operator
            image: mariadb-operator/mariadb-operator:26.6.0
        containers:
          - name: mariadb
            image: mariadb:11.8.8
  - name: bootstrap
    kind: MariaDB
    enabledBy: [spec.bootstrapFrom]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext, initSecurityContext: spec.securityContext}
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        initContainers:
          - name: mariadb-operator
            image: mariadb-operator/mariadb-operator:26.6.0
        containers:
          - name: mariadb
            image: mariadb:11.8.8
  # Unlike the others, this pod declares no user.
  - name: sql
    kind: SqlJob
    enabledBy: [spec]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext, initSecurityContext: spec.securityContext}
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        containers:
          - name: mariadb
            image: mariadb:11.8.8
  # Galera's init Job has the same securityContexts.
  - name: galera-recovery
    kind: MariaDB
    enabledBy: [spec.galera.enabled]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext, initSecurityContext: spec.securityContext}
    pod:
      metadata: {}
      spec:
        restartPolicy: OnFailure
        securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
        containers:
          - name: mariadb
            image: mariadb:11.8.8

# The other pods declare a user, so the built-in defaults take them to restricted.
rules:
  # The image's user is the name nobody, which the kubelet cannot check.
  - name: mariadb-operator-exporter
    match:
      labels: {app.kubernetes.io/name: exporter, app.kubernetes.io/instance: "*"}
      containers: [exporter]
      images: ["*prom/mysqld-exporter:*", "*prom/mysqld-exporter@*", "*prometheus/mysqld-exporter:*", "*prometheus/mysqld-exporter@*"]
    defaults:
      container:
        securityContext: {runAsUser: 65534}
