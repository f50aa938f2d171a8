# Pods that Prometheus Operator 0.87.1 has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: alertmanager-main-0
  labels: {alertmanager: main, app.kubernetes.io/instance: main, app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: alertmanager,
    app.kubernetes.io/version: 0.25.0, apps.kubernetes.io/pod-index: '0', controller-revision-hash: alertmanager-main-76b9d68b99, statefulset.kubernetes.io/pod-name: alertmanager-main-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: alertmanager-main, uid: 37a34da1-2e54-48c1-acb4-ae998d9922ed, controller: true}
spec:
  initContainers:
  - name: init-config-reloader
    image: prometheus-operator/prometheus-config-reloader:v0.87.1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    resources:
      limits: {cpu: 10m, memory: 50Mi}
      requests: {cpu: 10m, memory: 50Mi}
    ports:
    - {containerPort: 8081}
    volumeMounts:
    - {name: config-volume, mountPath: /etc/alertmanager/config, readOnly: true}
    - {name: config-out, mountPath: /etc/alertmanager/config_out}
    - {name: web-config, mountPath: /etc/alertmanager/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
  containers:
  - name: alertmanager
    image: prometheus/alertmanager:v0.25.0
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    resources:
      requests: {memory: 200Mi}
    ports:
    - {containerPort: 9093}
    - {containerPort: 9094}
    - {containerPort: 9094, protocol: UDP}
    volumeMounts:
    - {name: config-volume, mountPath: /etc/alertmanager/config}
    - {name: config-out, mountPath: /etc/alertmanager/config_out, readOnly: true}
    - {name: tls-assets, mountPath: /etc/alertmanager/certs, readOnly: true}
    - {name: alertmanager-main-db, mountPath: /alertmanager}
    - {name: web-config, mountPath: /etc/alertmanager/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
    - {name: cluster-tls-config, mountPath: /etc/alertmanager/cluster_tls_config/cluster-tls-config.yaml, subPath: cluster-tls-config.yaml, readOnly: true}
  - name: config-reloader
    image: prometheus-operator/prometheus-config-reloader:v0.87.1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    resources:
      limits: {cpu: 10m, memory: 50Mi}
      requests: {cpu: 10m, memory: 50Mi}
    ports:
    - {containerPort: 8080}
    volumeMounts:
    - {name: config-volume, mountPath: /etc/alertmanager/config, readOnly: true}
    - {name: config-out, mountPath: /etc/alertmanager/config_out}
    - {name: web-config, mountPath: /etc/alertmanager/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
  volumes:
  - name: config-volume
    secret: {defaultMode: 420, secretName: alertmanager-main-generated}
  - name: tls-assets
    projected: {defaultMode: 420}
  - emptyDir: {medium: Memory}
    name: config-out
  - name: web-config
    secret: {defaultMode: 420, secretName: alertmanager-main-web-config}
  - name: cluster-tls-config
    secret: {defaultMode: 420, secretName: alertmanager-main-cluster-tls-config}
  - emptyDir: {}
    name: alertmanager-main-db
---
apiVersion: v1
kind: Pod
metadata:
  name: prometheus-main-0
  labels: {app.kubernetes.io/instance: main, app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus, app.kubernetes.io/version: 2.34.0,
    apps.kubernetes.io/pod-index: '0', controller-revision-hash: prometheus-main-75f6bc5df5, operator.prometheus.io/name: main, operator.prometheus.io/shard: '0',
    prometheus: main, statefulset.kubernetes.io/pod-name: prometheus-main-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: prometheus-main, uid: 59aa0c6d-8ec9-4c04-a426-ee2788cfabdd, controller: true}
spec:
  initContainers:
  - name: init-config-reloader
    image: prometheus-operator/prometheus-config-reloader:v0.87.1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    resources:
      limits: {cpu: 10m, memory: 50Mi}
      requests: {cpu: 10m, memory: 50Mi}
    ports:
    - {containerPort: 8081}
    volumeMounts:
    - {name: config, mountPath: /etc/prometheus/config}
    - {name: config-out, mountPath: /etc/prometheus/config_out}
    - {name: prometheus-main-rulefiles-0, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-0}
    - {name: prometheus-main-rulefiles-1, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-1}
    - {name: prometheus-main-rulefiles-2, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-2}
  containers:
  - name: prometheus
    image: prometheus/prometheus:v2.34.0
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    ports:
    - {containerPort: 9090}
    volumeMounts:
    - {name: config-out, mountPath: /etc/prometheus/config_out, readOnly: true}
    - {name: tls-assets, mountPath: /etc/prometheus/certs, readOnly: true}
    - {name: prometheus-main-db, mountPath: /prometheus, subPath: prometheus-db}
    - {name: prometheus-main-rulefiles-0, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-0, readOnly: true}
    - {name: prometheus-main-rulefiles-1, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-1, readOnly: true}
    - {name: prometheus-main-rulefiles-2, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-2, readOnly: true}
    - {name: web-config, mountPath: /etc/prometheus/web_config/web-config.yaml, subPath: web-config.yaml, readOnly: true}
  - name: config-reloader
    image: prometheus-operator/prometheus-config-reloader:v0.87.1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities:
        drop: [ALL]
      readOnlyRootFilesystem: true
    resources:
      limits: {cpu: 10m, memory: 50Mi}
      requests: {cpu: 10m, memory: 50Mi}
    ports:
    - {containerPort: 8080}
    volumeMounts:
    - {name: config, mountPath: /etc/prometheus/config}
    - {name: config-out, mountPath: /etc/prometheus/config_out}
    - {name: prometheus-main-rulefiles-0, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-0}
    - {name: prometheus-main-rulefiles-1, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-1}
    - {name: prometheus-main-rulefiles-2, mountPath: /etc/prometheus/rules/prometheus-main-rulefiles-2}
  volumes:
  - name: prometheus-main-db
    persistentVolumeClaim: {claimName: prometheus-main-db-prometheus-main-0}
  - name: config
    secret: {defaultMode: 420, secretName: prometheus-main}
  - name: tls-assets
    projected: {defaultMode: 420}
  - emptyDir: {medium: Memory}
    name: config-out
  - configMap: {defaultMode: 420, name: prometheus-main-rulefiles-0, optional: true}
    name: prometheus-main-rulefiles-0
  - configMap: {defaultMode: 420, name: prometheus-main-rulefiles-1, optional: true}
    name: prometheus-main-rulefiles-1
  - configMap: {defaultMode: 420, name: prometheus-main-rulefiles-2, optional: true}
    name: prometheus-main-rulefiles-2
  - name: web-config
    secret: {defaultMode: 420, secretName: prometheus-main-web-config}
