# percona/percona-xtradb-cluster-operator at b3b0b10a7. Secrets and ConfigMaps are left out.
# Image USER: the operator's 2; all others 1001 (percona/percona-docker at 5c654083).
apiVersion: v1
kind: Pod
metadata:
  name: demo-pxc-0
  labels:
    app.kubernetes.io/managed-by: percona-xtradb-cluster-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: pxc
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-pxc, uid: 25bd80e7-c0f6-4722-a843-b96526bf073a, controller: true}
spec:
  securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
  initContainers:
    - name: pxc-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: datadir, mountPath: /var/lib/mysql}]
  containers:
    - name: logs
      image: percona/fluentbit:4.0.1-1
      volumeMounts: [{name: datadir, mountPath: /var/lib/mysql}]
    - name: logrotate
      image: percona/fluentbit:4.0.1-1
      volumeMounts: [{name: datadir, mountPath: /var/lib/mysql}]
    - name: pxc
      image: percona/percona-xtradb-cluster:8.4.7-7.1
      volumeMounts: [{name: datadir, mountPath: /var/lib/mysql}, {name: tmp, mountPath: /tmp}]
  volumes:
    - {name: datadir, persistentVolumeClaim: {claimName: datadir-demo-pxc-0}}
    - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: demo-haproxy-0
  labels:
    app.kubernetes.io/managed-by: percona-xtradb-cluster-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: haproxy
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-haproxy, uid: cca1bbc1-14d2-4f93-b3d6-7b849bfa1e4f, controller: true}
spec:
  initContainers:
    - name: pxc-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: bin, mountPath: /var/lib/mysql}]
    - name: haproxy-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
  containers:
    - name: haproxy
      image: percona/haproxy:2.8.17
      volumeMounts: [{name: bin, mountPath: /opt/percona}, {name: haproxy-auto, mountPath: /etc/haproxy/pxc}]
    - name: pxc-monit
      image: percona/haproxy:2.8.17
      volumeMounts: [{name: bin, mountPath: /opt/percona}, {name: haproxy-auto, mountPath: /etc/haproxy/pxc}]
  volumes:
    - {name: bin, emptyDir: {}}
    - {name: haproxy-auto, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: other-proxysql-0
  labels:
    app.kubernetes.io/managed-by: percona-xtradb-cluster-operator
    app.kubernetes.io/instance: other
    app.kubernetes.io/component: proxysql
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: other-proxysql, uid: f64d339c-2313-4308-88c1-15f5cb1ecbb1, controller: true}
spec:
  securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
  initContainers:
    - name: pxc-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: bin, mountPath: /var/lib/mysql}]
    - name: proxysql-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
  containers:
    - name: proxysql
      image: percona/proxysql2:2.7.3-1.2
      volumeMounts: [{name: bin, mountPath: /opt/percona}, {name: proxydata, mountPath: /var/lib/proxysql}]
    - name: pxc-monit
      image: percona/proxysql2:2.7.3-1.2
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
    - name: proxysql-monit
      image: percona/proxysql2:2.7.3-1.2
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
  volumes:
    - {name: proxydata, persistentVolumeClaim: {claimName: proxydata-other-proxysql-0}}
    - {name: bin, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: demo-pitr-6c8d7f9b5-x2k4q
  labels:
    app.kubernetes.io/managed-by: percona-xtradb-cluster-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: pitr
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: demo-pitr-6c8d7f9b5, uid: 64e0158c-f88d-4d66-9332-a42797f7b8b3, controller: true}
spec:
  securityContext: {fsGroup: 1001, supplementalGroups: [1001]}
  initContainers:
    - name: pitr-init
      image: percona/percona-xtradb-cluster-operator:1.19.0
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
  containers:
    - name: pitr
      image: percona/percona-xtrabackup:8.4.0-5.1
      volumeMounts: [{name: bin, mountPath: /opt/percona}]
  volumes:
    - {name: bin, emptyDir: {}}
---
apiVersion: pxc.percona.com/v1
kind: PerconaXtraDBCluster
metadata: {name: demo}
spec:
  crVersion: 1.19.0
  pxc:
    size: 3
    image: percona/percona-xtradb-cluster:8.4.7-7.1
    volumeSpec: {persistentVolumeClaim: {resources: {requests: {storage: 6Gi}}}}
  haproxy: {enabled: true, size: 2, image: "percona/haproxy:2.8.17"}
  logcollector: {enabled: true, image: "percona/fluentbit:4.0.1-1"}
  backup:
    image: percona/percona-xtrabackup:8.4.0-5.1
    pitr: {enabled: true, storageName: s3}
    storages:
      s3: {type: s3, s3: {bucket: demo, credentialsSecret: demo-s3}}
    schedule: [{name: daily, schedule: "0 0 * * *", storageName: s3}]
