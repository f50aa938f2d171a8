# VictoriaMetrics/operator at d0d258c8. Of the log and trace kinds, only the single servers have a pod here.
# USER: root for the servers; 65532 for the reloader; nobody for Alertmanager.
apiVersion: v1
kind: Pod
metadata:
  name: vmsingle-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmsingle, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vmsingle-example, uid: b1f7c46f-c929-5761-a58b-a6ce85820987, controller: true}
spec:
  containers:
    - name: vmsingle
      image: victoriametrics/victoria-metrics:v1.130.0
      volumeMounts: [{name: data, mountPath: /victoria-metrics-data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-vmsingle-example-a}}
---
apiVersion: v1
kind: Pod
metadata:
  name: vmstorage-example-0
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmstorage, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: vmstorage-example, uid: 22bf1935-e743-51fc-8ddf-f32c071b2807, controller: true}
spec:
  containers:
    - name: vmstorage
      image: victoriametrics/vmstorage:v1.130.0-cluster
      volumeMounts: [{name: vmstorage-db, mountPath: /vmstorage-data}]
  volumes:
    - {name: vmstorage-db, persistentVolumeClaim: {claimName: vmstorage-db-vmstorage-example-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: vmselect-example-0
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmselect, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: vmselect-example, uid: a685723c-bf7f-5617-a375-9cb5c0d86471, controller: true}
spec:
  containers:
    - name: vmselect
      image: victoriametrics/vmselect:v1.130.0-cluster
---
apiVersion: v1
kind: Pod
metadata:
  name: vminsert-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vminsert, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vminsert-example, uid: d079046d-047a-543b-84f5-d9f45f760b57, controller: true}
spec:
  containers:
    - name: vminsert
      image: victoriametrics/vminsert:v1.130.0-cluster
---
apiVersion: v1
kind: Pod
metadata:
  name: vmagent-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmagent, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vmagent-example, uid: d054827c-6582-583e-a65d-9a379c68fab3, controller: true}
spec:
  containers:
    - name: vmagent
      image: victoriametrics/vmagent:v1.130.0
      volumeMounts: [{name: persistent-queue-data, mountPath: /tmp/vmagent-remotewrite-data}]
    - name: config-reloader
      image: victoriametrics/operator:config-reloader-v0.74.1
  volumes:
    - {name: persistent-queue-data, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: vmalert-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmalert, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vmalert-example, uid: 305da5e1-e98d-5bdf-9e4a-51ed13e10fb3, controller: true}
spec:
  containers:
    - name: vmalert
      image: victoriametrics/vmalert:v1.130.0
    - name: config-reloader
      image: victoriametrics/operator:config-reloader-v0.74.1
---
apiVersion: v1
kind: Pod
metadata:
  name: vmauth-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmauth, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vmauth-example, uid: adb4971b-6ef6-56d1-9a7e-784865ffe623, controller: true}
spec:
  containers:
    - name: vmauth
      image: victoriametrics/vmauth:v1.130.0
    - name: config-reloader
      image: victoriametrics/operator:config-reloader-v0.74.1
---
apiVersion: v1
kind: Pod
metadata:
  name: vmalertmanager-example-0
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vmalertmanager, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: vmalertmanager-example, uid: 4512ccea-5c69-54b2-be79-d385d57caca0, controller: true}
spec:
  securityContext: {fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch}
  containers:
    - name: alertmanager
      image: prom/alertmanager:v0.29.0
      volumeMounts: [{name: vmalertmanager-example-db, mountPath: /alertmanager}]
    - name: config-reloader
      image: victoriametrics/operator:config-reloader-v0.74.1
  volumes:
    - {name: vmalertmanager-example-db, persistentVolumeClaim: {claimName: vmalertmanager-example-db-vmalertmanager-example-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: vlsingle-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vlsingle, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vlsingle-example, uid: be9bf3fb-b6f6-5f56-8679-6dcb13303213, controller: true}
spec:
  containers:
    - name: vlsingle
      image: victoriametrics/victoria-logs:v1.38.0
      volumeMounts: [{name: data, mountPath: /victoria-logs-data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-vlsingle-example-a}}
---
apiVersion: v1
kind: Pod
metadata:
  name: vtsingle-example-a
  labels: {managed-by: vm-operator, app.kubernetes.io/name: vtsingle, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: vtsingle-example, uid: 19e91faf-d6b8-5951-ad59-c7308f8b1d65, controller: true}
spec:
  containers:
    - name: vtsingle
      image: victoriametrics/victoria-traces:v0.5.0
      volumeMounts: [{name: data, mountPath: /victoria-traces-data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-vtsingle-example-a}}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMSingle
metadata: {name: example}
spec:
  retentionPeriod: '1'
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMCluster
metadata: {name: example}
spec:
  retentionPeriod: '1'
  vmstorage: {replicaCount: 1}
  vmselect: {replicaCount: 1}
  vminsert: {replicaCount: 1}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAgent
metadata: {name: example}
spec:
  remoteWrite: [{url: 'http://vmsingle-example:8428'}]
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAlert
metadata: {name: example}
spec:
  datasource: {url: 'http://vmsingle-example:8428'}
  notifier: {url: 'http://vmalertmanager-example:9093'}
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAlertmanager
metadata: {name: example}
spec:
  replicaCount: 1
---
apiVersion: operator.victoriametrics.com/v1beta1
kind: VMAuth
metadata: {name: example}
spec:
  selectAllByDefault: true
---
apiVersion: operator.victoriametrics.com/v1
kind: VLSingle
metadata: {name: example}
spec:
  retentionPeriod: '1'
---
apiVersion: operator.victoriametrics.com/v1
kind: VLCluster
metadata: {name: example}
spec:
  vlstorage: {replicaCount: 1}
---
apiVersion: operator.victoriametrics.com/v1
kind: VTSingle
metadata: {name: example}
spec:
  retentionPeriod: '1'
---
apiVersion: operator.victoriametrics.com/v1
kind: VTCluster
metadata: {name: example}
spec:
  storage: {replicaCount: 1}
