operator: VictoriaMetrics Operator
readFrom: VictoriaMetrics/operator (d0d258c8)
caveats:
  - "The images run as root and this preset moves them to user 65534, so give a pod that writes to a hostPath volume or listens below port 1024 a runAsUser of its own first."
  - "A container of your own keeps its user, and the server may be unable to change files that it writes as root."
  - "A pod with an fsGroup of its own, a DaemonSet's pod, VLAgent, VMAnomaly and the scratch images get no user."
  - "A securityContext in the resource replaces everything that useStrictSecurity sets, so it has to be complete."
  - "VMAgent's queue, and the data of a VMSingle with no storage, are in an emptyDir, so a rollout leaves such a pod unless you give --delete-emptydir-data."

kinds:
  - {group: operator.victoriametrics.com, kind: VMSingle, plural: vmsingles}
  - {group: operator.victoriametrics.com, kind: VMCluster, plural: vmclusters}
  - {group: operator.victoriametrics.com, kind: VMAgent, plural: vmagents}
  - {group: operator.victoriametrics.com, kind: VMAlert, plural: vmalerts}
  - {group: operator.victoriametrics.com, kind: VMAlertmanager, plural: vmalertmanagers}
  - {group: operator.victoriametrics.com, kind: VMAuth, plural: vmauths}
  - {group: operator.victoriametrics.com, kind: VLSingle, plural: vlsingles}
  - {group: operator.victoriametrics.com, kind: VLCluster, plural: vlclusters}
  - {group: operator.victoriametrics.com, kind: VTSingle, plural: vtsingles}
  - {group: operator.victoriametrics.com, kind: VTCluster, plural: vtclusters}
  - {group: operator.victoriametrics.com, kind: VLAgent, plural: vlagents}
  - {group: operator.victoriametrics.com, kind: VMAnomaly, plural: vmanomalies}

pods:
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmsingle}
    kind: VMSingle
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: [vmstorage, vmselect, vminsert]}
    kind: VMCluster
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmagent}
    kind: VMAgent
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmalert}
    kind: VMAlert
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmalertmanager}
    kind: VMAlertmanager
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmauth}
    kind: VMAuth
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vlsingle}
    kind: VLSingle
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: [vlstorage, vlselect, vlinsert]}
    kind: VLCluster
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vtsingle}
    kind: VTSingle
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: [vtstorage, vtselect, vtinsert]}
    kind: VTCluster
    settings: {spec.useStrictSecurity: true}
  - match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vlagent}
      ownerKinds: [DaemonSet]
    kind: VLAgent
    onlyIf: spec.k8sCollector.enabled
    noSettingFor: "the hostPath volumes from which VLAgent reads the node's logs"
  - match:
      labels: {managed-by: vm-operator}
    operatorSetting: "set VM_ENABLESTRICTSECURITY=true on the operator"

# 65534 is also the user and group of useStrictSecurity, so the data stays usable after a move to that setting.
rules:
  # Only together with a new fsGroup, since that is what opens root's files to the new user.
  - name: victoria-metrics-user
    match:
      labels: {managed-by: vm-operator}
      exceptLabels: {app.kubernetes.io/name: [vlagent, vmanomaly, vmalertmanager]}
      ownerKinds: [ReplicaSet, StatefulSet]
      hasFsGroup: false
      images:
        - "*victoriametrics/victoria-metrics:*"
        - "*victoriametrics/victoria-metrics@*"
        - "*victoriametrics/victoria-logs:*"
        - "*victoriametrics/victoria-logs@*"
        - "*victoriametrics/victoria-traces:*"
        - "*victoriametrics/victoria-traces@*"
        - "*victoriametrics/vmstorage:*"
        - "*victoriametrics/vmstorage@*"
        - "*victoriametrics/vmselect:*"
        - "*victoriametrics/vmselect@*"
        - "*victoriametrics/vminsert:*"
        - "*victoriametrics/vminsert@*"
        - "*victoriametrics/vmagent:*"
        - "*victoriametrics/vmagent@*"
        - "*victoriametrics/vmalert:*"
        - "*victoriametrics/vmalert@*"
        - "*victoriametrics/vmauth:*"
        - "*victoriametrics/vmauth@*"
        - "*victoriametrics/vmbackupmanager:*"
        - "*victoriametrics/vmbackupmanager@*"
        - "*victoriametrics/vmbackup:*"
        - "*victoriametrics/vmbackup@*"
        - "*victoriametrics/vmrestore:*"
        - "*victoriametrics/vmrestore@*"
        - "*victoriametrics/operator:config-reloader-*"
      exceptImages: ["*:*scratch*"]
    defaults:
      container:
        securityContext: {runAsUser: 65534, runAsGroup: 65534}
  - name: victoria-metrics-volumes
    match:
      labels: {managed-by: vm-operator}
      exceptLabels: {app.kubernetes.io/name: [vlagent, vmanomaly, vmalertmanager]}
      ownerKinds: [ReplicaSet, StatefulSet]
      hasFsGroup: false
      images: ["*victoriametrics/*"]
    defaults:
      pod:
        securityContext: {fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch}
  # Alertmanager already runs as nobody, by name, and the operator gives its volume claim an fsGroup.
  - name: victoria-metrics-alertmanager-user
    match:
      labels: {managed-by: vm-operator, app.kubernetes.io/name: vmalertmanager}
      images:
        - "*prom/alertmanager:*"
        - "*prom/alertmanager@*"
        - "*prometheus/alertmanager:*"
        - "*prometheus/alertmanager@*"
        - "*victoriametrics/operator:config-reloader-*"
      exceptImages: ["*:*distroless*"]
    defaults:
      container:
        securityContext: {runAsUser: 65534, runAsGroup: 65534}
