# FoundationDB/fdb-kubernetes-operator at 95ecac2f. The pod of a process is in tests/corpus.
# Image USER: the name fdb, which is 4059 (apple/foundationdb at 03fd0474).
apiVersion: v1
kind: Pod
metadata:
  name: demo-backup-agents-5f7b9c8d6-q8w2n
  labels:
    foundationdb.org/deployment-name: demo-backup-agents
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: demo-backup-agents-5f7b9c8d6, uid: 73f91b12-7150-43dd-9736-d56138eaf68a, controller: true}
spec:
  initContainers:
    - name: foundationdb-kubernetes-init
      image: foundationdb/fdb-kubernetes-monitor:7.3.69
      securityContext: {readOnlyRootFilesystem: true}
      volumeMounts: [{name: config-map, mountPath: /var/input-files}, {name: dynamic-conf, mountPath: /var/output-files}]
  containers:
    - name: foundationdb
      image: foundationdb/fdb-kubernetes-monitor:7.3.69
      volumeMounts: [{name: logs, mountPath: /var/log/fdb-trace-logs}, {name: dynamic-conf, mountPath: /var/dynamic-conf}]
  volumes:
    - {name: logs, emptyDir: {}}
    - {name: dynamic-conf, emptyDir: {}}
    - {name: config-map, configMap: {name: demo-backup-agents-5f7b9c8d6}}
---
apiVersion: apps.foundationdb.org/v1beta2
kind: FoundationDBCluster
metadata: {name: test-cluster}
spec:
  version: 7.3.69
---
apiVersion: apps.foundationdb.org/v1beta2
kind: FoundationDBBackup
metadata: {name: demo}
spec:
  version: 7.3.69
  clusterName: test-cluster
  blobStoreConfiguration: {accountName: "demo@store.example:443"}
