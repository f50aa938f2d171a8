operator: Argo Workflows
readFrom: argoproj/argo-workflows (f016ad89eb)
caveats:
  - "The default executor image runs as root and gets no UID, since under another user than the step's it may be unable to save the step's outputs."
  - "A runAsUser in the workflow's spec.securityContext gives the executor and the steps one user, and podmend then adds the rest."
  - "A template's securityContext replaces the workflow's as a whole."
  - "A step's pod exists only while the workflow runs or is kept, so a look at the namespace can miss it."

kinds:
  - {group: argoproj.io, kind: Workflow, plural: workflows, isOneRun: true}
  - {group: argoproj.io, kind: CronWorkflow, plural: cronworkflows, isScheduled: true}
  - {group: argoproj.io, kind: WorkflowTemplate, plural: workflowtemplates, isOneRun: true}

pods:
  - match: {labels: {workflows.argoproj.io/component: [agent, artifact-gc]}}
    passes: true
  - match: {labels: {workflows.argoproj.io/workflow: "*"}, containers: [init, wait, supervisor]}
    operatorSetting: "use the executor image argoexec:VERSION-nonroot, and give executor.securityContext in workflow-controller-configmap the restricted fields"
  - match: {labels: {workflows.argoproj.io/workflow: "*"}}
    noSettingFor: "the user of each step's image, which the workflow's author chooses with spec.securityContext.runAsUser"

neverEvict:
  - {labels: {workflows.argoproj.io/workflow: "*"}}

rules:
  # This variant's USER is 8737.
  - name: argo-workflows-executor
    match:
      labels: {workflows.argoproj.io/workflow: "*"}
      images: ["*argoproj/argoexec:*-nonroot", "*argoproj/argoexec:*-nonroot@*"]
    assumeNonRoot: true
