# opensearch-project/opensearch-k8s-operator at ef6502ab.
# USER: 1000 for opensearch and opensearch-dashboards; root for busybox.
apiVersion: v1
kind: Pod
metadata:
  name: example-nodes-0
  labels: {opensearch.org/opensearch-cluster: example, opensearch.org/opensearch-nodepool: nodes}
  annotations: {test.podmend.io/obstacle: "init-sysctl"}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: example-nodes, uid: f548c581-64ec-5aad-97f9-d52eff4fd323, controller: true}
spec:
  initContainers:
    - name: init
      image: busybox:latest
      securityContext: {runAsUser: 0}
      volumeMounts: [{name: data, mountPath: /usr/share/opensearch/data}]
    - name: init-sysctl
      image: busybox:latest
      securityContext: {privileged: true}
  containers:
    - name: opensearch
      image: opensearchproject/opensearch:3.3.0
      volumeMounts: [{name: data, mountPath: /usr/share/opensearch/data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-example-nodes-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-bootstrap-0
  labels: {opensearch.org/opensearch-cluster: example}
  annotations: {test.podmend.io/obstacle: "init-sysctl"}
  ownerReferences:
    - {apiVersion: opensearch.org/v1, kind: OpenSearchCluster, name: example, uid: 7cb48787-6d91-5b9f-bc60-f30298ea5736, controller: true}
spec:
  initContainers:
    - name: init
      image: busybox:latest
      securityContext: {runAsUser: 0}
      volumeMounts: [{name: data, mountPath: /usr/share/opensearch/data}]
    - name: init-sysctl
      image: busybox:latest
      securityContext: {privileged: true}
  containers:
    - name: opensearch
      image: opensearchproject/opensearch:3.3.0
      volumeMounts: [{name: data, mountPath: /usr/share/opensearch/data}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-example-bootstrap-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-dashboards-a
  labels: {opensearch.cluster.dashboards: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-dashboards, uid: 245aa2b1-f5bb-5f0b-8000-dc684c7e0d77, controller: true}
spec:
  containers:
    - name: dashboards
      image: opensearchproject/opensearch-dashboards:3.3.0
---
apiVersion: opensearch.org/v1
kind: OpenSearchCluster
metadata: {name: example}
spec:
  general: {serviceName: example, version: 3.3.0}
  security: {tls: {transport: {generate: true}, http: {generate: true}}}
  dashboards: {enable: true, replicas: 1, version: 3.3.0}
  nodePools: [{component: nodes, replicas: 3, roles: [cluster_manager, data]}]
