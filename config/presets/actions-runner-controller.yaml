operator: Actions Runner Controller
readFrom: actions/actions-runner-controller 0.14.2 (2ee6b3b8)
caveats:
  - "The preset mends only the listener, which runs in the controller's namespace."
  - "The stock runner image's user is the name runner, so it needs runAsUser 1001 to start under restricted, where its jobs cannot use sudo."
  - "The container mode dind is privileged, and cannot meet restricted or baseline."
  - "In the container mode kubernetes, each job has a pod of its own with the workflow's images."
  - "The older runners of actions.summerwind.dev are never evicted, but get no rule."

kinds:
  - {group: actions.github.com, kind: AutoscalingRunnerSet, plural: autoscalingrunnersets}
  - {group: actions.summerwind.dev, kind: RunnerDeployment, plural: runnerdeployments}
  - {group: actions.summerwind.dev, kind: RunnerSet, plural: runnersets}

pods:
  - match: {labels: {app.kubernetes.io/component: runner-scale-set-listener}}
    kind: AutoscalingRunnerSet
    settings:
      spec.listenerTemplate.spec.containers[name=listener].securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {actions-ephemeral-runner: "True"}, containers: [dind]}
    noSettingFor: "the privileged container dind"
  - match: {labels: {actions-ephemeral-runner: "True"}}
    noSettingFor: "the user of the runner's image, which you choose with a runAsUser in spec.template (1001 for the stock image)"
  - match: {labels: {actions-runner: "*"}}
    noSettingFor: "the user of the runner's image, and Docker's privileged container unless it is turned off"

neverEvict:
  - {labels: {actions-ephemeral-runner: "True"}}
  - {labels: {runner-pod: "*"}}       # a job's pod in the container mode kubernetes
  - {labels: {actions-runner: "*"}}   # actions.summerwind.dev

rules:
  # The image's USER is 65532.
  - name: actions-runner-controller-listener
    match:
      labels: {app.kubernetes.io/component: runner-scale-set-listener}
      containers: [listener]
      images: ["*actions/gha-runner-scale-set-controller:*", "*actions/gha-runner-scale-set-controller@*"]
    assumeNonRoot: true
