operator: OpenSearch Operator
readFrom: opensearch-project/opensearch-k8s-operator (ef6502ab)
caveats:
  - "The operator can recreate a changed bootstrap pod without end, so podmend leaves that pod alone, and a new cluster forms under restricted only with the operator's own settings."
  - "OpenSearch does not start if vm.max_map_count is below 262144, so set it on every node before you turn spec.general.setVMMaxMapCount off."
  - "SKIP_INIT_CONTAINER removes the chown from every cluster of the operator, and a cluster without an fsGroup may then be unable to write to a new volume."
  - "Keep runAsUser and runAsNonRoot out of spec.general.podSecurityContext while the pods have init or init-sysctl, since both need root."
  - "Of an older operator's pods, which have opster.io labels, only the bootstrap pod is matched."

kinds:
  - {group: opensearch.org, kind: OpenSearchCluster, plural: opensearchclusters}

# setVMMaxMapCount is not among the settings: it is safe only once someone has prepared the nodes.
pods:
  - match:
      labels: {opensearch.org/opensearch-cluster: "*", opensearch.org/opensearch-nodepool: "*"}
    kind: OpenSearchCluster
    settings:
      spec.general.podSecurityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.general.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    operatorSetting: "set SKIP_INIT_CONTAINER=true on the operator, once each of its clusters has an fsGroup"
    noSettingFor: "the privileged init-sysctl, until each node sets vm.max_map_count to 262144 or more and spec.general.setVMMaxMapCount is false"
  # The bootstrap pod is the only one that the resource owns directly.
  - match:
      ownerKinds: [OpenSearchCluster]
    kind: OpenSearchCluster
    settings:
      spec.general.podSecurityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.general.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
    operatorSetting: "set SKIP_INIT_CONTAINER=true on the operator, once each of its clusters has an fsGroup"
    noSettingFor: "the privileged init-sysctl, until each node sets vm.max_map_count to 262144 or more and spec.general.setVMMaxMapCount is false"
  - match:
      labels: {opensearch.org/opensearch-job: "*"}
    kind: OpenSearchCluster
    settings:
      spec.general.podSecurityContext: {fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.general.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {opensearch.cluster.dashboards: "*"}
    kind: OpenSearchCluster
    settings:
      spec.dashboards.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.dashboards.enable

clusters:
  - match:
      labels: {opensearch.org/opensearch-cluster: "*", opensearch.org/opensearch-nodepool: "*"}
    labels: [opensearch.org/opensearch-cluster]
    readyDoesNotShow: "that its shards have recovered, as `/_cluster/health?wait_for_status=green` does"

onDemand:
  # It runs until the cluster has formed, and again if a cluster on emptyDirs loses its data.
  - name: bootstrap
    kind: OpenSearchCluster
    enabledBy: []
    ownerKind: OpenSearchCluster
    from:
      podSecurityContext: spec.general.podSecurityContext
      securityContext: spec.general.securityContext
    pod:
      metadata:
        labels: {opensearch.org/opensearch-cluster: example}
      spec:
        initContainers:
          - {name: init, image: "busybox:latest", securityContext: {runAsUser: 0}}
          - {name: init-sysctl, image: "busybox:latest", securityContext: {privileged: true}}
        containers:
          - {name: opensearch, image: "opensearchproject/opensearch:3.3.0"}
  - name: security-config
    kind: OpenSearchCluster
    enabledBy: [spec.security]
    ownerKind: Job
    from:
      image: spec.general.image
      podSecurityContext: spec.general.podSecurityContext
      securityContext: spec.general.securityContext
    pod:
      metadata:
        labels: {opensearch.org/opensearch-job: example-securityconfig-update}
      spec:
        restartPolicy: Never
        containers:
          - {name: updater, image: "opensearchproject/opensearch:3.3.0"}

# Both images have USER 1000. No rule removes init, because the bootstrap pod would keep it anyway.
rules:
  - name: opensearch-non-root
    match:
      labels: {opensearch.org/opensearch-cluster: "*", opensearch.org/opensearch-nodepool: "*"}
      images: ["*opensearchproject/opensearch:*", "*opensearchproject/opensearch@*"]
    assumeNonRoot: true
  - name: opensearch-job-non-root
    match:
      labels: {opensearch.org/opensearch-job: "*"}
      images: ["*opensearchproject/opensearch:*", "*opensearchproject/opensearch@*"]
    assumeNonRoot: true
  - name: opensearch-dashboards-non-root
    match:
      labels: {opensearch.cluster.dashboards: "*"}
      images: ["*opensearchproject/opensearch-dashboards:*", "*opensearchproject/opensearch-dashboards@*"]
    assumeNonRoot: true
  # This keeps the built-in defaults off the pod too.
  - name: opensearch-bootstrap
    match:
      ownerKinds: [OpenSearchCluster]
    skipPod: true
