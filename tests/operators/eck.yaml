# elastic/cloud-on-k8s at 7b93383d8. The pod of a current Elasticsearch is in tests/corpus.
# USER: the name elasticsearch (1000) for Elasticsearch 8.7. Kibana's containers set 1000.
apiVersion: v1
kind: Pod
metadata:
  name: example-es-default-0
  labels: {common.k8s.elastic.co/type: elasticsearch, elasticsearch.k8s.elastic.co/cluster-name: example, elasticsearch.k8s.elastic.co/version: 8.7.1}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: example-es-default, uid: 4074b534-015b-5931-872d-d3783c0fbd66, controller: true}
spec:
  securityContext: {fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
  initContainers:
    - name: elastic-internal-init-filesystem
      image: elasticsearch/elasticsearch:8.7.1
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false}
      volumeMounts: [{name: elasticsearch-data, mountPath: /usr/share/elasticsearch/data}]
    - name: elastic-internal-suspend
      image: elasticsearch/elasticsearch:8.7.1
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false}
      volumeMounts: [{name: elasticsearch-data, mountPath: /usr/share/elasticsearch/data}]
  containers:
    - name: elasticsearch
      image: elasticsearch/elasticsearch:8.7.1
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false}
      volumeMounts: [{name: elasticsearch-data, mountPath: /usr/share/elasticsearch/data}]
  volumes:
    - {name: elasticsearch-data, persistentVolumeClaim: {claimName: elasticsearch-data-example-es-default-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-kb-a
  labels: {common.k8s.elastic.co/type: kibana, kibana.k8s.elastic.co/name: example}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-kb, uid: 6b04336a-ac73-5538-a55f-8e2cf7a85ff9, controller: true}
spec:
  securityContext: {fsGroup: 1000, seccompProfile: {type: RuntimeDefault}}
  initContainers:
    - name: elastic-internal-init
      image: kibana/kibana:9.5.1
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false, runAsUser: 1000, runAsGroup: 1000}
  containers:
    - name: kibana
      image: kibana/kibana:9.5.1
      securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}, privileged: false, runAsUser: 1000, runAsGroup: 1000}
      volumeMounts: [{name: kibana-data, mountPath: /usr/share/kibana/data}, {name: temp-volume, mountPath: /tmp}]
  volumes:
    - {name: kibana-data, emptyDir: {}}
    - {name: temp-volume, emptyDir: {}}
---
apiVersion: elasticsearch.k8s.elastic.co/v1
kind: Elasticsearch
metadata: {name: example}
spec:
  version: 8.7.1
  nodeSets: [{name: default, count: 3}]
---
apiVersion: kibana.k8s.elastic.co/v1
kind: Kibana
metadata: {name: example}
spec:
  version: 9.5.1
  count: 1
