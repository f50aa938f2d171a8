# It fails `restricted` until it is mended. No scheduler has this name, so it never runs.
apiVersion: v1
kind: Pod
metadata:
  generateName: plain-
spec:
  schedulerName: none
  containers:
    - name: main
      image: localhost/runs-as-root:test
      securityContext: {runAsUser: 1000}
