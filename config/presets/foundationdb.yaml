operator: FoundationDB Operator
readFrom: FoundationDB/fdb-kubernetes-operator 2.33.0 (95ecac2f)
caveats:
  - "A pod with a stock image gets user 4059, which each container without a user of its own inherits; one that needs root must set runAsUser."
  - "With --replace-on-security-context-change, each later edit of the pods' spec replaces the mended storage processes and moves their data, so use the settings there instead of this preset."
  - "With replaceInstancesWhenResourcesChange the operator replaces pods whose requests were lowered, so no rule may override them downwards."
  - "The operator's sample cluster sets runAsUser: 0, which this preset leaves alone, so that pod stays blocked."
  - "A process class with a podTemplate of its own ignores the one under general, so repeat the settings there."

kinds:
  - {group: apps.foundationdb.org, kind: FoundationDBCluster, plural: foundationdbclusters}
  - {group: apps.foundationdb.org, kind: FoundationDBBackup, plural: foundationdbbackups}
rights:
  - {resource: foundationdbclusters.apps.foundationdb.org, verbs: [get]}

pods:
  # Only a cluster with imageType: split has this container.
  - match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
      containers: [foundationdb-kubernetes-init]
    kind: FoundationDBCluster
    onlyIfMatches: {spec.imageType: [split]}
    settings:
      spec.processes.general.podTemplate.spec.initContainers[name=foundationdb-kubernetes-init].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  # Not spec.processes.*: a podTemplate made for one class would take the place of the general one.
  - match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
    kind: FoundationDBCluster
    settings:
      spec.processes.general.podTemplate.spec.securityContext: {runAsNonRoot: true, runAsUser: 4059, runAsGroup: 4059, fsGroup: 4059, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.processes.general.podTemplate.spec.containers[name=foundationdb].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.processes.general.podTemplate.spec.containers[name=foundationdb-kubernetes-sidecar].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {foundationdb.org/deployment-name: "*"}
    kind: FoundationDBBackup
    settings:
      spec.podTemplateSpec.spec.securityContext: {runAsNonRoot: true, runAsUser: 4059, runAsGroup: 4059, seccompProfile: {type: RuntimeDefault}}
      spec.podTemplateSpec.spec.initContainers[name=foundationdb-kubernetes-init].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.podTemplateSpec.spec.containers[name=foundationdb].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

clusters:
  - match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
    labels: [foundationdb.org/fdb-cluster-name]
    readyDoesNotShow: "that its processes have rejoined the cluster, as `status` in fdbcli does"

scratch:
  - match:
      labels: {foundationdb.org/fdb-cluster-name: "*"}
    volumes: [fdb-trace-logs, shared-binaries, dynamic-conf]
  # Only the classes storage, log, transaction and coordinator keep data.
  - match:
      labels:
        foundationdb.org/fdb-process-class:
          [stateless, cluster_controller, proxy, commit_proxy, grv_proxy, resolution, master, ratekeeper, data_distributor]
    volumes: [data]
  - match:
      labels: {foundationdb.org/deployment-name: "*"}
    volumes: [logs, dynamic-conf]

onDemand:
  # The agents carry out restores too.
  - name: backup-agent
    kind: FoundationDBBackup
    enabledBy: [spec]
    ownerKind: ReplicaSet
    from:
      podSecurityContext: spec.podTemplateSpec.spec.securityContext
      securityContext: spec.podTemplateSpec.spec.containers[name=foundationdb].securityContext
    pod:
      metadata:
        labels: {foundationdb.org/deployment-name: example-backup-agents}
      spec:
        restartPolicy: Always
        initContainers:
          - name: foundationdb-kubernetes-init
            image: foundationdb/fdb-kubernetes-monitor:7.3.69
            securityContext: {readOnlyRootFilesystem: true}
        containers: [{name: foundationdb, image: "foundationdb/fdb-kubernetes-monitor:7.3.69"}]

# These rules start no loop. The operator compares users and fsGroups only for a pod whose annotation
# foundationdb.org/last-applied-spec is out of date, and a new pod's is current.
rules:
  # The monitor and the sidecar give their user as the name fdb. The split type's main image starts as root.
  - name: foundationdb-user
    match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
      images:
        - "*/fdb-kubernetes-monitor:*"
        - "*/fdb-kubernetes-monitor@*"
        - "*/foundationdb-kubernetes-sidecar:*"
        - "*/foundationdb-kubernetes-sidecar@*"
        - "*/foundationdb:*"
        - "*/foundationdb@*"
    defaults:
      pod:
        securityContext: {runAsUser: 4059, runAsGroup: 4059}
  # A pod with an fsGroup of its own keeps its change policy too.
  - name: foundationdb-volumes
    match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 4059, fsGroupChangePolicy: OnRootMismatch}
  # Only the images that already run as fdb: an agent that runs as root may have written backups to a volume.
  - name: foundationdb-backup-user
    match:
      labels: {foundationdb.org/deployment-name: "*"}
      images:
        - "*foundationdb/fdb-kubernetes-monitor:*"
        - "*foundationdb/fdb-kubernetes-monitor@*"
        - "*foundationdb/foundationdb-kubernetes-sidecar:*"
        - "*foundationdb/foundationdb-kubernetes-sidecar@*"
    defaults:
      container:
        securityContext: {runAsUser: 4059, runAsGroup: 4059}
