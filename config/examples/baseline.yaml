# A tour of every key; baseline.toml says the same in TOML. It is not a recommendation: keep only what you need.
# Your file is laid over the built-in baseline, so every key may be left out.

version: 1          # of this format
level: restricted   # or baseline

# Filled in where a pod leaves them unset.
defaults:
  pod:
    securityContext:
      seccompProfile: {type: RuntimeDefault}
    labels:
      example.com/hardened: "true"
    annotations:
      example.com/contact: platform-team
  container:        # init containers too
    securityContext:
      runAsNonRoot: true   # here, not on the pod, so that late sidecars and debug containers do not inherit it
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    resources:
      requests: {cpu: 10m, memory: 32Mi}

presets: [prometheus-operator]   # file names in config/presets
assumeNonRoot: false             # true trusts every image to have a numeric, non-root user
resizeInPlace: false             # true lets the controller give requests to running pods
rejectWorkloads: false           # true refuses a workload whose pods would be blocked, instead of warning

# Applied in order, after the presets. For one field, the last matching rule wins.
rules:
  - name: mysql-sidecar
    match:                       # every key must hold; a list gives alternatives, and values are globs
      namespaces: ["db-*"]
      labels: {app.kubernetes.io/managed-by: mysql-operator}
      ownerKinds: [StatefulSet]  # the pod's direct owner
      containers: [sidecar]      # containers and images also narrow which containers are touched
      images: ["*/community-operator:*"]
    defaults:
      container:
        resources:
          requests: {cpu: 20m, memory: 160Mi}
          limits: {memory: 512Mi}

  # An override replaces what the author set, and replaces a list as a whole.
  - name: setup-as-mysql
    match:
      labels: {component: [mysqld, mysqlrouter]}
      containers: [setup]
    override:
      container:
        securityContext: {runAsUser: 27, runAsNonRoot: true, capabilities: {add: []}}

  # Safe only on storage that honours fsGroup.
  - name: no-chown
    match:
      labels: {component: mysqld}
      hasFsGroup: true           # the pod, as its author wrote it, sets securityContext.fsGroup
    removeInitContainers: [fixdatadir]

  - name: kafka-is-non-root
    match:
      images: ["*/strimzi/kafka:*"]
    assumeNonRoot: true

  # Fields, or groups of fields, that podmend leaves alone whatever else asks for them.
  - name: sized-elsewhere
    match:
      labels: {example.com/autosized: "*"}   # "*" asks only that the label is present
    skipFields: [resources]

  # Mends the workload's template too, which rolls its pods.
  - name: scanned
    match:
      namespaces: [audited]
    templates: true

  - name: node-daemons
    match:
      ownerKinds: [DaemonSet]
    skipPod: true

# An operator's resource whose securityContext and resources should reach its pods.
sources:
  - name: mysql-server
    resource: innodbclusters.mysql.oracle.com   # plural.group
    podSpec: spec.podSpec                       # where the resource keeps its pod fragment
    match:
      labels: {component: mysqld}
    nameLabel: mysql.oracle.com/cluster         # the pod label with the resource's name; without it, the owners tell
