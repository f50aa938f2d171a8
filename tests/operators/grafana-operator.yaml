# grafana/grafana-operator at 60d3ebd2.
# USER: not read, since the container sets 10001.
apiVersion: v1
kind: Pod
metadata:
  name: example-deployment-a
  labels: {app: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-deployment, uid: de2c4a2c-b7ad-5594-8dd6-43b0bd03b0c8, controller: true}
spec:
  securityContext: {seccompProfile: {type: RuntimeDefault}}
  containers:
    - name: grafana
      image: grafana/grafana:13.1.3
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false, runAsNonRoot: true, runAsUser: 10001, runAsGroup: 10001}
      volumeMounts: [{name: grafana-data, mountPath: /var/lib/grafana}, {name: grafana-logs, mountPath: /var/log/grafana}, {name: grafana-tmp, mountPath: /tmp}]
  volumes:
    - {name: grafana-data, emptyDir: {}}
    - {name: grafana-logs, emptyDir: {}}
    - {name: grafana-tmp, emptyDir: {}}
