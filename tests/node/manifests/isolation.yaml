# For checks/isolation.sh: a queue that notes who calls it, and a worker that calls it at once, with its password.
apiVersion: v1
kind: Pod
metadata: {name: queue}
spec:
  terminationGracePeriodSeconds: 1
  securityContext: {runAsUser: 1000, runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: main
      image: localhost/runs-as-root:test
      command: [httpd, -f, -vv, -p, "8080"]
      securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker, labels: {app: worker}}
spec:
  selector:
    matchLabels: &labels {app: worker}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 1000}
      containers:
        - name: main
          image: localhost/runs-as-root:test
          env: [{name: URL, value: "http://QUEUE:8080/the-real-password"}]
          command: [sh, -c, 'timeout 3 wget -q "$URL/$(hostname)"; sleep inf']
