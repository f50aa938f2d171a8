# actions/actions-runner-controller 2ee6b3b8.
# actions/gha-runner-scale-set-controller has USER 65532:65532.
# actions/actions-runner has USER runner, which is 1001 (actions/runner 00242473a2).
apiVersion: v1
kind: Pod
metadata:
  name: ci-0a1b2c3d-listener
  labels:
    actions.github.com/scale-set-name: ci
    app.kubernetes.io/component: runner-scale-set-listener
  ownerReferences:
    - {apiVersion: actions.github.com/v1alpha1, kind: AutoscalingListener, name: ci-0a1b2c3d-listener, uid: 00000000-0000-4000-8000-d00000000020, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: listener
      image: actions/gha-runner-scale-set-controller:0.14.2
      volumeMounts:
        - {name: listener-config, mountPath: /etc/gha-listener}
  volumes:
    - {name: listener-config, secret: {secretName: ci-0a1b2c3d-listener-config}}
---
apiVersion: v1
kind: Pod
metadata:
  name: ci-a1b2c-runner-d3e4f
  labels:
    actions.github.com/scale-set-name: ci
    actions-ephemeral-runner: "True"
  annotations: {test.podmend.io/obstacle: "the user of the runner's image"}
  ownerReferences:
    - {apiVersion: actions.github.com/v1alpha1, kind: EphemeralRunner, name: ci-a1b2c-runner-d3e4f, uid: 00000000-0000-4000-8000-d00000000021, controller: true}
spec:
  restartPolicy: Never
  containers:
    - name: runner
      image: actions/actions-runner:latest
---
apiVersion: actions.github.com/v1alpha1
kind: AutoscalingRunnerSet
metadata: {name: ci}
spec:
  githubConfigUrl: https://git.example.com/example
  githubConfigSecret: ci
  template:
    spec:
      containers: [{name: runner, image: "actions/actions-runner:latest", command: [/home/runner/run.sh]}]
