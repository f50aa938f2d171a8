# zalando/postgres-operator at a7aaad0a. The default Spilo pod is in tests/corpus.
# USER: Spilo root (postgres is 101:103); pgbouncer the name pgbouncer (100); logical-backup root.
apiVersion: v1
kind: Pod
metadata:
  name: orders-pooler-5c7d9f6b48-x2k4q
  labels:
    application: db-connection-pooler
    cluster-name: orders
    connection-pooler: orders-pooler
    spilo-role: master
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-pooler-5c7d9f6b48, uid: 2f792535-c370-5c08-9a54-cccbd517fa99, controller: true}
spec:
  securityContext: {runAsUser: 100, runAsGroup: 101}
  containers:
    - name: connection-pooler
      image: zalando/postgres-operator/pgbouncer:v2.0.1
      securityContext: {allowPrivilegeEscalation: false}
---
apiVersion: acid.zalan.do/v1
kind: postgresql
metadata: {name: orders}
spec:
  teamId: shop
  numberOfInstances: 3
  postgresql: {version: "18"}
  volume: {size: 1Gi}
  enableConnectionPooler: true
  enableLogicalBackup: true
