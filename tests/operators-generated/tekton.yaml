# Pods that Tekton Pipelines b4614484a has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: before-pod
  labels: {app.kubernetes.io/managed-by: tekton-pipelines, tekton.dev/taskRun: before, tekton.dev/taskRunUID: eee4e1da-4ebe-45f7-9b45-556c21712c97}
  ownerReferences:
  - {apiVersion: tekton.dev/v1, kind: TaskRun, name: before, uid: eee4e1da-4ebe-45f7-9b45-556c21712c97, controller: true}
spec:
  restartPolicy: Never
  initContainers:
  - name: prepare
    image: tektoncd/pipeline/cmd/entrypoint:dev
    volumeMounts:
    - {name: tekton-internal-bin, mountPath: /tekton/bin}
    - {name: tekton-internal-steps, mountPath: /tekton/steps}
  - name: place-scripts
    image: chainguard/busybox:dev
    volumeMounts:
    - {name: tekton-internal-scripts, mountPath: /tekton/scripts}
    - {name: tekton-internal-bin, mountPath: /tekton/bin}
  containers:
  - name: step-add
    image: runs-as-root:test
    securityContext: {runAsUser: 1000}
    volumeMounts:
    - {name: tekton-internal-scripts, mountPath: /tekton/scripts, readOnly: true}
    - {name: tekton-internal-downward, mountPath: /tekton/downward, readOnly: true}
    - {name: tekton-creds-init-home-0, mountPath: /tekton/creds}
    - {name: tekton-internal-run-0, mountPath: /tekton/run/0}
    - {name: tekton-internal-bin, mountPath: /tekton/bin, readOnly: true}
    - {name: tekton-internal-workspace, mountPath: /workspace}
    - {name: tekton-internal-home, mountPath: /tekton/home}
    - {name: tekton-internal-results, mountPath: /tekton/results}
    - {name: tekton-internal-steps, mountPath: /tekton/steps, readOnly: true}
    - {name: tekton-internal-artifacts, mountPath: /tekton/artifacts}
  volumes:
  - emptyDir: {}
    name: tekton-internal-workspace
  - emptyDir: {}
    name: tekton-internal-home
  - emptyDir: {}
    name: tekton-internal-results
  - emptyDir: {}
    name: tekton-internal-steps
  - emptyDir: {}
    name: tekton-internal-artifacts
  - emptyDir: {}
    name: tekton-internal-scripts
  - emptyDir: {}
    name: tekton-internal-bin
  - downwardAPI:
      defaultMode: 420
      items:
      - fieldRef: {apiVersion: v1, fieldPath: 'metadata.annotations[''tekton.dev/ready'']'}
        path: ready
    name: tekton-internal-downward
  - emptyDir: {medium: Memory}
    name: tekton-creds-init-home-0
  - emptyDir: {}
    name: tekton-internal-run-0
