operator: CloudNativePG
readFrom: cloudnative-pg/cloudnative-pg 1.30.0 (a95a534db)
caveats:
  - "A PodDisruptionBudget forbids the eviction of the primary, so switch over before you replace it."
  - "The switchover command needs the cnpg plugin for kubectl."
  - "The sidecars that plugins add, such as Barman Cloud's, were not read."

kinds:
  - {group: postgresql.cnpg.io, kind: Cluster, plural: clusters}
  - {group: postgresql.cnpg.io, kind: Pooler, plural: poolers}

pods:
  # Instances, poolers and Jobs all have this label.
  - match:
      labels: {cnpg.io/cluster: "*"}
    passes: true

clusters:
  - match:
      labels: {cnpg.io/cluster: "*", cnpg.io/podRole: instance}
    labels: [cnpg.io/cluster]
primary:
  match:
    labels: {cnpg.io/instanceRole: primary}
  restart: "kubectl cnpg restart -n {namespace} {cluster}"
  switchover: "kubectl cnpg promote -n {namespace} {cluster} {candidate}"
scratch:
  - match:
      labels: {cnpg.io/poolerName: "*"}
    volumes: [scratch-data]

# A backup runs inside an instance and makes no pod.
onDemand:
  # The Jobs initdb, import and pgbasebackup have the same securityContexts.
  - name: join
    kind: Cluster
    enabledBy: [spec]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext}
    pod:
      metadata:
        labels:
          cnpg.io/cluster: example
          cnpg.io/jobRole: join
      spec:
        restartPolicy: Never
        securityContext: {runAsNonRoot: true, runAsUser: 26, runAsGroup: 26, fsGroup: 26, seccompProfile: {type: RuntimeDefault}}
        initContainers:
          - name: bootstrap-controller
            image: cloudnative-pg/cloudnative-pg:1.30.0
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: join
            image: cloudnative-pg/postgresql:18.6-system-trixie
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: restore
    kind: Cluster
    enabledBy: [spec.backup, spec.plugins, spec.bootstrap.recovery]
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext}
    pod:
      metadata:
        labels:
          cnpg.io/cluster: example
          cnpg.io/jobRole: full-recovery
      spec:
        restartPolicy: Never
        securityContext: {runAsNonRoot: true, runAsUser: 26, runAsGroup: 26, fsGroup: 26, seccompProfile: {type: RuntimeDefault}}
        initContainers:
          - name: bootstrap-controller
            image: cloudnative-pg/cloudnative-pg:1.30.0
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: full-recovery
            image: cloudnative-pg/postgresql:18.6-system-trixie
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - name: upgrade
    kind: Cluster
    enabledBy: []
    ownerKind: Job
    from: {podSecurityContext: spec.podSecurityContext, securityContext: spec.securityContext}
    pod:
      metadata:
        labels:
          cnpg.io/cluster: example
          cnpg.io/jobRole: major-upgrade
      spec:
        restartPolicy: Never
        securityContext: {runAsNonRoot: true, runAsUser: 26, runAsGroup: 26, fsGroup: 26, seccompProfile: {type: RuntimeDefault}}
        initContainers:
          - name: bootstrap-controller
            image: cloudnative-pg/cloudnative-pg:1.30.0
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
        containers:
          - name: major-upgrade
            image: cloudnative-pg/postgresql:18.6-system-trixie
            securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, privileged: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
