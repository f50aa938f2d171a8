# prometheus-operator/prometheus-operator at 6adcebc50. The plain Prometheus pod is in tests/corpus.
# USER: nobody for Prometheus, Alertmanager and the reloader; 65532 for distroless Prometheus; 1001 for Thanos.
apiVersion: v1
kind: Pod
metadata:
  name: prometheus-uploads-0
  labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus, app.kubernetes.io/instance: uploads, app.kubernetes.io/version: 3.13.2}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: prometheus-uploads, uid: 418baef8-7c37-50ac-8533-095e7f8c1e5b, controller: true}
spec:
  initContainers:
    - name: init-config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
  containers:
    - name: prometheus
      image: prometheus/prometheus:v3.13.2
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: prometheus-uploads-db, mountPath: /prometheus}, {name: config-out, mountPath: /etc/prometheus/config_out}]
    - name: config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
    - name: thanos-sidecar
      image: thanos/thanos:v0.39.2
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: prometheus-uploads-db, mountPath: /prometheus}]
  volumes:
    - {name: prometheus-uploads-db, persistentVolumeClaim: {claimName: prometheus-uploads-db-prometheus-uploads-0}}
    - {name: config-out, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: prometheus-distroless-0
  labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus, app.kubernetes.io/instance: distroless, app.kubernetes.io/version: 3.13.2-distroless}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: prometheus-distroless, uid: 941bbacf-596b-5e03-a29d-16f5a5822515, controller: true}
spec:
  initContainers:
    - name: init-config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
  containers:
    - name: prometheus
      image: prometheus/prometheus:v3.13.2-distroless
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: prometheus-distroless-db, mountPath: /prometheus}, {name: config-out, mountPath: /etc/prometheus/config_out}]
    - name: config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
    - name: thanos-sidecar
      image: thanos/thanos:v0.39.2
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: prometheus-distroless-db, mountPath: /prometheus}]
  volumes:
    - {name: prometheus-distroless-db, persistentVolumeClaim: {claimName: prometheus-distroless-db-prometheus-distroless-0}}
    - {name: config-out, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: prom-agent-example-0
  labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus-agent, app.kubernetes.io/instance: example, app.kubernetes.io/version: 3.13.2}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: prom-agent-example, uid: 2f796347-c213-535b-9b6a-cebfdb3afd34, controller: true}
spec:
  initContainers:
    - name: init-config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
  containers:
    - name: prometheus
      image: prometheus/prometheus:v3.13.2
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: prom-agent-example-db, mountPath: /prometheus}, {name: config-out, mountPath: /etc/prometheus/config_out}]
    - name: config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/prometheus/config_out}]
  volumes:
    - {name: prom-agent-example-db, persistentVolumeClaim: {claimName: prom-agent-example-db-prom-agent-example-0}}
    - {name: config-out, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: alertmanager-example-0
  labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: alertmanager, app.kubernetes.io/instance: example, app.kubernetes.io/version: 0.29.0}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: alertmanager-example, uid: 0201655f-8472-5614-a42b-aa4077ae48ab, controller: true}
spec:
  initContainers:
    - name: init-config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/alertmanager/config_out}]
  containers:
    - name: alertmanager
      image: prometheus/alertmanager:v0.29.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: alertmanager-example-db, mountPath: /alertmanager}, {name: config-out, mountPath: /etc/alertmanager/config_out}]
    - name: config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: config-out, mountPath: /etc/alertmanager/config_out}]
  volumes:
    - {name: alertmanager-example-db, persistentVolumeClaim: {claimName: alertmanager-example-db-alertmanager-example-0}}
    - {name: config-out, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: thanos-ruler-example-0
  labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: thanos-ruler, app.kubernetes.io/instance: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: thanos-ruler-example, uid: 1094733b-3714-506f-8da8-18f875633168, controller: true}
spec:
  containers:
    - name: thanos-ruler
      image: thanos/thanos:v0.39.2
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
      volumeMounts: [{name: thanos-ruler-example-data, mountPath: /thanos/data}]
    - name: config-reloader
      image: prometheus-operator/prometheus-config-reloader:v0.93.0
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
  volumes:
    - {name: thanos-ruler-example-data, persistentVolumeClaim: {claimName: thanos-ruler-example-data-thanos-ruler-example-0}}
---
apiVersion: monitoring.coreos.com/v1
kind: Prometheus
metadata: {name: example}
spec:
  replicas: 1
---
apiVersion: monitoring.coreos.com/v1alpha1
kind: PrometheusAgent
metadata: {name: example}
spec:
  remoteWrite: [{url: 'http://receiver.example/write'}]
---
apiVersion: monitoring.coreos.com/v1
kind: Alertmanager
metadata: {name: example}
spec:
  replicas: 1
---
apiVersion: monitoring.coreos.com/v1
kind: ThanosRuler
metadata: {name: example}
spec:
  queryEndpoints: ['query.example:9090']
