# The workloads of lib/shapes.sh. None has a securityContext.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: database, labels: {app: database}}
spec:
  serviceName: database
  selector:
    matchLabels: &labels {app: database}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: main
          image: localhost:5000/database:15
          readinessProbe: {exec: {command: [psql, -U, postgres, -c, SELECT 1]}, periodSeconds: 2, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: database}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cache, labels: {app: cache}}
spec:
  serviceName: cache
  selector:
    matchLabels: &labels {app: cache}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 5
      containers:
        - name: main
          image: localhost:5000/cache:7
          readinessProbe: {tcpSocket: {port: 6379}, periodSeconds: 2, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: cache}}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: root-data, labels: {app: root-data}}
spec:
  serviceName: root-data
  selector:
    matchLabels: &labels {app: root-data}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/root-data:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: root-data}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {app: web}}
spec:
  selector:
    matchLabels: &labels {app: web}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/web:1
          readinessProbe: {httpGet: {port: 80}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: memory, labels: {app: memory}}
spec:
  selector:
    matchLabels: &labels {app: memory}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/memory:1
          readinessProbe: {tcpSocket: {port: 11211}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: proxy, labels: {app: proxy}}
spec:
  selector:
    matchLabels: &labels {app: proxy}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/proxy:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: plain, labels: {app: plain}}
spec:
  selector:
    matchLabels: &labels {app: plain}
  template:
    metadata: {labels: *labels}
    spec:
      # It goes on serving until its endpoint has been taken away.
      terminationGracePeriodSeconds: 6
      containers:
        - name: main
          image: localhost:5000/plain:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: own-files, labels: {app: own-files}}
spec:
  selector:
    matchLabels: &labels {app: own-files}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/own-files:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: needs-root, labels: {app: needs-root}}
spec:
  selector:
    matchLabels: &labels {app: needs-root}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost:5000/needs-root:1
          readinessProbe: {httpGet: {port: 8080}, periodSeconds: 2, timeoutSeconds: 5}
