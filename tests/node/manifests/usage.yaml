# The second replica holds 200Mi of memory, and the first 100Mi.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: hungry}
spec:
  replicas: 2
  serviceName: hungry
  selector:
    matchLabels: &labels {app: hungry}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 0
      securityContext: {runAsUser: 1000}
      containers:
        - name: main
          image: localhost/runs-as-root:test
          # dd keeps its block while it waits for a reader.
          command: [sh, -c, 'dd if=/dev/zero bs=$((100 + 100 * ${HOSTNAME#*-}))M count=1 | sleep inf']
        - name: own
          image: localhost/runs-as-root:test
          resources:
            requests: {cpu: 5m, memory: 16Mi}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: yearly}
spec:
  schedule: 0 0 1 1 *
  suspend: true
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          securityContext: {runAsUser: 1000}
          containers: [{name: main, image: localhost/runs-as-root:test}]
