# A pod that writable-paths.yaml has mended, with the init container that runs `cp` without a shell.
apiVersion: v1
kind: Pod
metadata:
  name: a
  annotations:
    podmend.io/injected: |-
      volumes[podmend-app-www]={"emptyDir":{"sizeLimit":"1Gi"}} (rule web)
      containers[web].volumeMounts[/app/www]=podmend-app-www (rule web)
      initContainers[podmend-app-www]={"copies":"/app/www"} (rule web)
spec:
  initContainers:
    - name: podmend-app-www
      image: a
      command: [cp, -R, -f, /app/www/., /podmend-copy]
      volumeMounts: [{name: podmend-app-www, mountPath: /podmend-copy}]
  containers:
    - name: web
      image: a
      volumeMounts: [{name: podmend-app-www, mountPath: /app/www}]
  volumes: [{name: podmend-app-www, emptyDir: {sizeLimit: 1Gi}}]
