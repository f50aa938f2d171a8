# All that it lacks is a CPU request. Its memory request makes it Burstable, as a resize requires.
apiVersion: v1
kind: Pod
metadata:
  name: unsized
spec:
  terminationGracePeriodSeconds: 0
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: main
      image: localhost/runs-as-root:test
      resources:
        requests: {memory: 16Mi}
      securityContext:
        runAsUser: 1000
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities: {drop: [ALL]}
