# For checks/recovery.sh. The capital words are to be replaced.
# It crashes a while after it has become Ready, unless it is root.
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {shape: crashes}}
spec:
  selector:
    matchLabels: &labels {app: NAME}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost/runs-as-root:test
          command: [sh, -ec, "sleep DELAY; chown 5 /bin/busybox; sleep inf"]
---
# Its init container has to be root.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: NAME, labels: {shape: chown}}
spec:
  serviceName: NAME
  selector:
    matchLabels: &labels {app: NAME}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      initContainers:
        - name: chown
          image: localhost/runs-as-root:test
          command: [chown, -R, "1883", /data]
          volumeMounts: &mounts [{name: data, mountPath: /data}]
      containers:
        - name: main
          image: localhost/runs-as-root:test
          securityContext: {runAsUser: 1883}
          volumeMounts: *mounts
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
---
# Its image has the VOLUME /data, and nothing is mounted there.
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {shape: no-claim}}
spec:
  selector:
    matchLabels: &labels {app: NAME}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/database:15
          readinessProbe: {exec: {command: [psql, -U, postgres, -c, SELECT 1]}, periodSeconds: 2, timeoutSeconds: 5}
