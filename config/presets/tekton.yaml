operator: Tekton Pipelines
readFrom: tektoncd/pipeline (3ee1745ae)
run: with b4614484a and TaskRuns on a node
caveats:
  - "The preset covers only Tekton's own containers, so each step and sidecar needs a non-root user from its Task or from you."
  - "A runAsUser in the run's podTemplate.securityContext gives all containers one user, and podmend then adds the rest."
  - "Without that, a step may be unable to write to a workingDir that Tekton has made under its own user."
  - "Tekton fails a run whose pod is refused, and does not try to create the pod again."
  - "A task's pod exists only while its run is kept, so a look at the namespace can miss it."

kinds:
  - {group: tekton.dev, kind: PipelineRun, plural: pipelineruns, isOneRun: true}
  - {group: tekton.dev, kind: TaskRun, plural: taskruns, isOneRun: true}

pods:
  - match:
      labels: {tekton.dev/taskRun: "*"}
      containers: [prepare, place-scripts, working-dir-initializer, sidecar-tekton-log-results]
    operatorSetting: "set set-security-context to true in Tekton's ConfigMap feature-flags"
  - match: {labels: {tekton.dev/pipelineRun: "*", app.kubernetes.io/component: affinity-assistant}}
    operatorSetting: "set set-security-context to true in Tekton's ConfigMap feature-flags"
  - match: {labels: {tekton.dev/taskRun: "*"}}
    noSettingFor: "the user of each step's image, which the run's author chooses with podTemplate.securityContext.runAsUser"

neverEvict:
  - {labels: {tekton.dev/taskRun: "*"}}
  - {labels: {tekton.dev/pipelineRun: "*", app.kubernetes.io/component: affinity-assistant}}

# A release names its images either .../cmd/NAME or NAME-HASH.
rules:
  # These two only write files to emptyDirs, and any user can run those files.
  - name: tekton-init
    match:
      labels: {tekton.dev/taskRun: "*"}
      containers: [prepare, place-scripts]
      images:
        - "*tektoncd/pipeline/entrypoint-*"
        - "*tektoncd/pipeline/cmd/entrypoint:*"
        - "*tektoncd/pipeline/cmd/entrypoint@*"
        - "*chainguard/busybox:*"
        - "*chainguard/busybox@*"
    defaults:
      container:
        securityContext: {runAsUser: 65532}
  # These keep their image's user, which decides who owns a workingDir. Tekton's own flag also gives them runAsNonRoot alone.
  - name: tekton-helpers
    match:
      containers: [working-dir-initializer, sidecar-tekton-log-results, affinity-assistant]
      images:
        - "*tektoncd/pipeline/workingdirinit-*"
        - "*tektoncd/pipeline/cmd/workingdirinit:*"
        - "*tektoncd/pipeline/cmd/workingdirinit@*"
        - "*tektoncd/pipeline/sidecarlogresults-*"
        - "*tektoncd/pipeline/cmd/sidecarlogresults:*"
        - "*tektoncd/pipeline/cmd/sidecarlogresults@*"
        - "*tektoncd/pipeline/nop-*"
        - "*tektoncd/pipeline/cmd/nop:*"
        - "*tektoncd/pipeline/cmd/nop@*"
    assumeNonRoot: true
