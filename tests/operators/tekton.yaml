# tektoncd/pipeline 3ee1745ae.
# Tekton's images have no Dockerfile. Its flag set-security-context gives them runAsNonRoot with no runAsUser, so their
# USER must be a number above 0. The user chooses the image of a step.
apiVersion: v1
kind: Pod
metadata:
  name: plain-pod
  labels:
    app.kubernetes.io/managed-by: tekton-pipelines
    tekton.dev/taskRun: plain
  annotations: {test.podmend.io/obstacle: "the user of each step's image"}
  ownerReferences:
    - {apiVersion: tekton.dev/v1, kind: TaskRun, name: plain, uid: 00000000-0000-4000-8000-d00000000017, controller: true}
spec:
  restartPolicy: Never
  initContainers:
    - name: prepare
      image: tektoncd/pipeline/entrypoint-bff0a22da108bc2f16c818c97641a296:v1.15.0
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-steps, mountPath: /tekton/steps}
    - name: place-scripts
      image: chainguard/busybox@sha256:19f02276bf8dbdd62f069b922f10c65262cc34b710eea26ff928129a736be791
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-scripts, mountPath: /tekton/scripts}
    - name: working-dir-initializer
      image: tektoncd/pipeline/workingdirinit-0c558922ec6a1b739e550e349f2d5fc1:v1.15.0
      volumeMounts:
        - {name: tekton-internal-workspace, mountPath: /workspace}
  containers:
    - name: step-build
      image: example/step:1
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-scripts, mountPath: /tekton/scripts}
        - {name: tekton-internal-workspace, mountPath: /workspace}
  volumes:
    - {name: tekton-internal-bin, emptyDir: {}}
    - {name: tekton-internal-scripts, emptyDir: {}}
    - {name: tekton-internal-steps, emptyDir: {}}
    - {name: tekton-internal-workspace, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: nonroot-pod
  labels:
    app.kubernetes.io/managed-by: tekton-pipelines
    tekton.dev/taskRun: nonroot
  ownerReferences:
    - {apiVersion: tekton.dev/v1, kind: TaskRun, name: nonroot, uid: 00000000-0000-4000-8000-d00000000018, controller: true}
spec:
  restartPolicy: Never
  initContainers:
    - name: prepare
      image: tektoncd/pipeline/entrypoint-bff0a22da108bc2f16c818c97641a296:v1.15.0
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-steps, mountPath: /tekton/steps}
    - name: place-scripts
      image: chainguard/busybox@sha256:19f02276bf8dbdd62f069b922f10c65262cc34b710eea26ff928129a736be791
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-scripts, mountPath: /tekton/scripts}
    - name: working-dir-initializer
      image: tektoncd/pipeline/workingdirinit-0c558922ec6a1b739e550e349f2d5fc1:v1.15.0
      volumeMounts:
        - {name: tekton-internal-workspace, mountPath: /workspace}
  containers:
    - name: step-build
      image: example/step:1
      securityContext: {runAsUser: 65532}
      volumeMounts:
        - {name: tekton-internal-bin, mountPath: /tekton/bin}
        - {name: tekton-internal-scripts, mountPath: /tekton/scripts}
        - {name: tekton-internal-workspace, mountPath: /workspace}
  volumes:
    - {name: tekton-internal-bin, emptyDir: {}}
    - {name: tekton-internal-scripts, emptyDir: {}}
    - {name: tekton-internal-steps, emptyDir: {}}
    - {name: tekton-internal-workspace, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: affinity-assistant-0a1b2c3d4e-0
  labels:
    tekton.dev/pipelineRun: release
    app.kubernetes.io/component: affinity-assistant
    app.kubernetes.io/instance: affinity-assistant-0a1b2c3d4e
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: affinity-assistant-0a1b2c3d4e, uid: 00000000-0000-4000-8000-d00000000019, controller: true}
spec:
  containers:
    - name: affinity-assistant
      image: tektoncd/pipeline/nop-8eac7c133edad5df719dc37b36b62482:v1.15.0
