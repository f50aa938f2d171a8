operator: FoundationDB Operator
readFrom: FoundationDB/fdb-kubernetes-operator (95ecac2f)
runAgainstImages: false
caveats:
  - "The image's user is the name fdb (4059), so runAsNonRoot without a runAsUser stops the pod."
  - "An operator started with --replace-on-security-context-change reacts to an injected user; use the operator's own switch there instead of this preset."
  - "With replaceInstancesWhenResourcesChange the operator replaces pods whose requests were lowered, so no rule may override them downwards."
  - "The operator's sample cluster sets runAsUser: 0, which this preset leaves alone, so that pod stays blocked."
  - "Every container that names no user inherits 4059, including your own and those that another webhook adds later; one that needs root or its image's user must set runAsUser."
  - "The first mount of an existing volume with the new fsGroup can change the group of every file, which delays the start on a large volume."
  - "Only the default unified image and the default labels were read."

pods:
  - match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
    switch: "set runAsUser, runAsGroup and fsGroup to 4059 in spec.processes.general.podTemplate on the FoundationDBCluster"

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

# No runAsNonRoot on the pod: a sidecar added later would inherit it even if it asks for user 0.
rules:
  - name: foundationdb-user
    match:
      labels: {foundationdb.org/fdb-cluster-name: "*", foundationdb.org/fdb-process-class: "*"}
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
