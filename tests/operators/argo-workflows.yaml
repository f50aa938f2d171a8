# argoproj/argo-workflows f016ad89eb.
# argoproj/argoexec runs as root, and its -nonroot tags have USER 8737. The user chooses the image of main.
apiVersion: v1
kind: Pod
metadata:
  name: plain-1234567890
  labels:
    workflows.argoproj.io/workflow: plain
  annotations: {test.podmend.io/obstacle: "the user of each step's image"}
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: plain, uid: 00000000-0000-4000-8000-d00000000014, controller: true}
spec:
  restartPolicy: Never
  initContainers:
    - name: init
      image: argoproj/argoexec:v4.0.0
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  containers:
    - name: wait
      image: argoproj/argoexec:v4.0.0
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
        - {name: tmp-dir-argo, mountPath: /tmp}
    - name: main
      image: example/step:1
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  volumes:
    - {name: var-run-argo, emptyDir: {}}
    - {name: tmp-dir-argo, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: one-user-1234567890
  labels:
    workflows.argoproj.io/workflow: one-user
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: one-user, uid: 00000000-0000-4000-8000-d00000000015, controller: true}
spec:
  restartPolicy: Never
  securityContext: {runAsUser: 1000}
  initContainers:
    - name: init
      image: argoproj/argoexec:v4.0.0
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  containers:
    - name: wait
      image: argoproj/argoexec:v4.0.0
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
        - {name: tmp-dir-argo, mountPath: /tmp}
    - name: main
      image: example/step:1
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  volumes:
    - {name: var-run-argo, emptyDir: {}}
    - {name: tmp-dir-argo, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: nonroot-1234567890
  labels:
    workflows.argoproj.io/workflow: nonroot
  ownerReferences:
    - {apiVersion: argoproj.io/v1alpha1, kind: Workflow, name: nonroot, uid: 00000000-0000-4000-8000-d00000000016, controller: true}
spec:
  restartPolicy: Never
  initContainers:
    - name: init
      image: argoproj/argoexec:v4.0.0-nonroot
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  containers:
    - name: wait
      image: argoproj/argoexec:v4.0.0-nonroot
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
        - {name: tmp-dir-argo, mountPath: /tmp}
    - name: main
      image: example/step:1
      securityContext: {runAsUser: 1000}
      volumeMounts:
        - {name: var-run-argo, mountPath: /var/run/argo}
  volumes:
    - {name: var-run-argo, emptyDir: {}}
    - {name: tmp-dir-argo, emptyDir: {}}
