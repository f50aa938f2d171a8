# Pods that Grafana Operator 33085faa has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: main-deployment-576465bd94-8lm94
  labels: {app: main, pod-template-hash: 576465bd94}
  ownerReferences:
  - {apiVersion: apps/v1, kind: ReplicaSet, name: main-deployment-576465bd94, uid: fbc5a524-6732-4db0-87ee-f1fda36edfcd, controller: true}
spec:
  containers:
  - name: grafana
    image: grafana/grafana:7.5.11
    resources:
      limits: {cpu: 500m, memory: 1Gi}
      requests: {cpu: 100m, memory: 256Mi}
    ports:
    - {containerPort: 3000}
    volumeMounts:
    - {name: main-ini, mountPath: /etc/grafana/}
    - {name: grafana-data, mountPath: /var/lib/grafana}
    - {name: grafana-logs, mountPath: /var/log/grafana}
  volumes:
  - configMap: {defaultMode: 420, name: main-ini}
    name: main-ini
  - emptyDir: {}
    name: grafana-logs
  - emptyDir: {}
    name: grafana-data
