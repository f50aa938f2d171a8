# mariadb-operator/mariadb-operator at 8970edf8, with replication and metrics on.
# USER: mariadb root; the operator 65532; mysqld-exporter the name nobody; maxscale not read, since its pod sets 998.
apiVersion: v1
kind: Pod
metadata:
  name: orders-0
  labels:
    app.kubernetes.io/name: mariadb
    app.kubernetes.io/instance: orders
    k8s.mariadb.com/role: primary
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: orders, uid: b05d29e6-3263-51bf-a01c-5bb15fd94672, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 999, runAsGroup: 999, fsGroup: 999}
  initContainers:
    - name: init
      image: mariadb-operator/mariadb-operator:26.6.0
      volumeMounts: [{name: storage, mountPath: /var/lib/mysql}]
  containers:
    - name: mariadb
      image: mariadb:11.8.8
      volumeMounts: [{name: storage, mountPath: /var/lib/mysql}]
    - name: agent
      image: mariadb-operator/mariadb-operator:26.6.0
      volumeMounts: [{name: storage, mountPath: /var/lib/mysql}]
  volumes:
    - {name: storage, persistentVolumeClaim: {claimName: storage-orders-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: proxy-0
  labels:
    app.kubernetes.io/name: maxscale
    app.kubernetes.io/instance: proxy
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: proxy, uid: 1b20bdbf-01c2-5154-b848-1d8ed8cd229e, controller: true}
spec:
  securityContext: {runAsNonRoot: true, runAsUser: 998, runAsGroup: 996, fsGroup: 996}
  containers:
    - name: maxscale
      image: mariadb/maxscale:23.08.5
      volumeMounts: [{name: storage, mountPath: /var/lib/maxscale}, {name: run, mountPath: /var/run/maxscale}, {name: log, mountPath: /var/log/maxscale}, {name: cache, mountPath: /var/cache/maxscale}]
  volumes:
    - {name: storage, persistentVolumeClaim: {claimName: storage-proxy-0}}
    - {name: run, emptyDir: {}}
    - {name: log, emptyDir: {}}
    - {name: cache, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: orders-metrics-58d6c7b9f4-h3n6v
  labels:
    app.kubernetes.io/name: exporter
    app.kubernetes.io/instance: orders-metrics
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: orders-metrics-58d6c7b9f4, uid: bc9538f5-ddc7-5b1e-ae0a-e2c481eb9ce5, controller: true}
spec:
  containers:
    - name: exporter
      image: prom/mysqld-exporter:v0.15.1
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MariaDB
metadata: {name: orders}
spec:
  replicas: 3
  storage: {size: 1Gi}
  replication: {enabled: true}
  metrics: {enabled: true}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: MaxScale
metadata: {name: proxy}
spec:
  mariaDbRef: {name: orders}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: Backup
metadata: {name: dump}
spec:
  mariaDbRef: {name: orders}
  schedule: {cron: "0 1 * * *"}
  storage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: k8s.mariadb.com/v1alpha1
kind: PhysicalBackup
metadata: {name: files}
spec:
  mariaDbRef: {name: orders}
  schedule: {cron: "0 1 * * *"}
  storage:
    persistentVolumeClaim: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
