operator: KubeRay
readFrom: ray-project/kuberay (feeaf72fa)
caveats:
  - "The stock image offers sudo, which stops working in a mended pod."
  - "A worker holds actors and objects in its memory, so its shared-mem volume does not count as scratch."
  - "An edit of a RayCluster reaches only new pods, unless upgradeStrategy.type is Recreate, which replaces the head too."
  - "For the cluster of a RayJob or a RayService, put the settings under its spec.rayClusterSpec or spec.rayClusterConfig."
  - "The settings name no user, so an image of your own or a sidecar that runs as root also needs a runAsUser."

kinds:
  - {group: ray.io, kind: RayCluster, plural: rayclusters, hasWholePods: true}
  - {group: ray.io, kind: RayJob, plural: rayjobs, hasWholePods: true, isOneRun: true}
  - {group: ray.io, kind: RayCronJob, plural: raycronjobs, hasWholePods: true}
  - {group: ray.io, kind: RayService, plural: rayservices, hasWholePods: true}

pods:
  - match: {labels: {ray.io/node-type: head}, containers: [autoscaler]}
    kind: RayCluster
    settings:
      spec.autoscalerOptions.securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.enableInTreeAutoscaling
  # The user names the Ray container. The operator's init containers copy its securityContext.
  - match: {labels: {ray.io/node-type: [head, redis-cleanup]}}
    kind: RayCluster
    settings:
      spec.headGroupSpec.template.spec.containers[].securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {ray.io/node-type: worker}}
    kind: RayCluster
    settings:
      spec.workerGroupSpecs[].template.spec.containers[].securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.workerGroupSpecs
  # A submitterPodTemplate replaces the default pod as a whole, so one without an image would stop the job.
  - match: {labels: {ray.io/originated-from-crd: RayJob}, ownerKinds: [Job]}
    kind: RayJob
    settings:
      spec.submitterPodTemplate.spec.containers[].securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.submitterPodTemplate
    noSettingFor: "the submitter of a RayJob that has no spec.submitterPodTemplate"

clusters:
  - match: {labels: {ray.io/cluster: "*", ray.io/node-type: [head, worker]}}
    labels: [ray.io/cluster]
neverEvict:
  - {labels: {ray.io/node-type: head}}
  - {labels: {ray.io/originated-from-crd: RayJob}}
scratch:
  - {match: {labels: {ray.io/node-type: worker}}, volumes: [ray-logs]}

rules:
  # The image's USER is 1000. A RayJob's submitter takes the head's image but not its securityContext.
  - name: kuberay-submitter
    match:
      containers: [ray-job-submitter]
      images: ["*rayproject/ray:*", "*rayproject/ray@*"]
    assumeNonRoot: true
  - name: kuberay-nodes
    match:
      labels: {ray.io/node-type: [head, worker, redis-cleanup]}
      images: ["*rayproject/ray:*", "*rayproject/ray@*"]
    assumeNonRoot: true
