# Workloads whose readiness probe does not touch the files that their work needs.
apiVersion: apps/v1
kind: Deployment
metadata: {name: login}
spec:
  selector:
    matchLabels: &labels {app: login}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/plain:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: [{name: files, mountPath: /srv/key}]
      volumes: [{name: files, secret: {secretName: key, defaultMode: 0440}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: uploads}
spec:
  serviceName: uploads
  selector:
    matchLabels: &labels {app: uploads}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/plain:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: [{name: files, mountPath: /uploads}]
      volumes: [{name: files, persistentVolumeClaim: {claimName: uploads}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: queue}
spec:
  serviceName: queue
  selector:
    matchLabels: &labels {app: queue}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      securityContext: {runAsUser: 999, runAsGroup: 999}
      containers:
        - name: main
          image: localhost:5000/plain:1
          # As Erlang does, it refuses a cookie that anyone else may read.
          command: [sh, -c, '[ "$(stat -c %a /data/cookie)" = 400 ] && exec httpd -f -p 8080 -h /srv']
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: [{name: files, mountPath: /data}]
      volumes: [{name: files, persistentVolumeClaim: {claimName: queue}}]
