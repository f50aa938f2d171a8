operator: Percona Operator for MongoDB
readFrom: percona/percona-server-mongodb-operator 1.23.0 (b15af5003)
run: with 1.14.0 on a control plane
caveats:
  - "No label marks the primary, so a rollout may replace it first and cause more than one election."
  - "A physical restore adds the init container pbm-init to every member, and with a crVersion below 1.23.0 no setting reaches it."
  - "Your own sidecars get no user from this preset, and the pods for search and cluster sync were not read in full."
  - "Backup images up to 2.3 may give their user as a name, so runAsNonRoot without a runAsUser stops pbm-init."
  - "On OpenShift the operator sets no runAsUser or fsGroup, so leave them out of the settings there."

otherImages: ["*percona/pmm-client:*"]

kinds:
  - {group: psmdb.percona.com, kind: PerconaServerMongoDB, plural: perconaservermongodbs}
  - {group: psmdb.percona.com, kind: PerconaServerMongoDBClusterSync, plural: perconaservermongodbclustersyncs}

# Each securityContext replaces the operator's default as a whole. Arbiters take their replica set's, and so do hidden
# and non-voting members that have none of their own.
pods:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      containers: [mongo-init, pbm-init]
    kind: PerconaServerMongoDB
    settings:
      spec.initContainerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      containers: [backup-agent]
    kind: PerconaServerMongoDB
    onlyIf: spec.backup.enabled
    settings:
      spec.backup.containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      containers: [logs, logrotate]
    kind: PerconaServerMongoDB
    onlyIf: spec.logcollector.enabled
    settings:
      spec.logcollector.containerSecurityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      containers: [pmm-client]
    operatorSetting: "fill in spec.pmm.containerSecurityContext, with the numeric user that pmm-client runs as now"
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: mongos}
    kind: PerconaServerMongoDB
    onlyIf: spec.sharding.enabled
    settings:
      spec.sharding.mongos.podSecurityContext: {fsGroup: 1001, seccompProfile: {type: RuntimeDefault}}
      spec.sharding.mongos.containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/replset: cfg}
    kind: PerconaServerMongoDB
    onlyIf: spec.sharding.enabled
    settings:
      spec.sharding.configsvrReplSet.podSecurityContext: {fsGroup: 1001, seccompProfile: {type: RuntimeDefault}}
      spec.sharding.configsvrReplSet.containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: [mongod, arbiter, nonVoting, hidden]}
    kind: PerconaServerMongoDB
    settings:
      spec.replsets[].podSecurityContext: {fsGroup: 1001, seccompProfile: {type: RuntimeDefault}}
      spec.replsets[].containerSecurityContext: {runAsNonRoot: true, runAsUser: 1001, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

# Before 1.22 the readiness probe tests only the port. Since then it still passes if it cannot log in within a second.
clusters:
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: [mongod, cfg, arbiter, nonVoting, hidden]}
    labels: [app.kubernetes.io/instance]
    readyDoesNotShow: "that it is a secondary again and has caught up, as `rs.status()` does"

scratch:
  # Routers and arbiters keep no documents.
  - match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: [mongos, arbiter]}
    volumes: [bin, mongosh, tmp, mongod-data]

onDemand:
  # Backups and logical restores run in the members. A physical restore recreates each member in this form.
  - name: physical-restore
    kind: PerconaServerMongoDB
    enabledBy: [spec.backup.enabled]
    ownerKind: StatefulSet
    from:
      podSecurityContext: spec.replsets[].podSecurityContext
      securityContext: spec.replsets[].containerSecurityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator, app.kubernetes.io/component: mongod}
      spec:
        restartPolicy: Always
        securityContext: {fsGroup: 1001}
        initContainers:
          - {name: mongo-init, image: "percona/percona-server-mongodb-operator:1.22.0"}
          - {name: pbm-init, image: "percona/percona-backup-mongodb:2.12.0"}
        containers:
          - name: mongod
            image: percona/percona-server-mongodb:8.0.19-7
            securityContext: {runAsNonRoot: true, runAsUser: 1001}

rules:
  # The operator's image, which mongo-init runs, has user 2. The others have 1001.
  - name: percona-mongodb-images
    match:
      labels: {app.kubernetes.io/managed-by: percona-server-mongodb-operator}
      images:
        - "*percona/percona-server-mongodb-operator:*"
        - "*percona/percona-server-mongodb-operator@*"
        - "*perconalab/percona-server-mongodb-operator:*"
        - "*perconalab/percona-server-mongodb-operator@*"
        - "*percona/percona-server-mongodb:*"
        - "*percona/percona-server-mongodb@*"
        - "*percona/percona-backup-mongodb:*"
        - "*percona/percona-backup-mongodb@*"
        - "*percona/fluentbit:*"
        - "*percona/fluentbit@*"
        - "*perconalab/fluentbit:*"
        - "*perconalab/fluentbit@*"
      # These were built with the user name nobody, or with none.
      exceptImages:
        - "*percona/percona-backup-mongodb:1.*"
        - "*percona/percona-backup-mongodb:2.0.*"
        - "*percona/percona-backup-mongodb:2.1.*"
        - "*percona/percona-backup-mongodb:2.2.*"
        - "*percona/percona-backup-mongodb:2.3.*"
    assumeNonRoot: true
