# Pods that Percona Operator for MySQL (XtraDB Cluster) 1.12.0 has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: minimal-cluster-pxc-0
  labels: {app.kubernetes.io/component: pxc, app.kubernetes.io/instance: minimal-cluster, app.kubernetes.io/managed-by: percona-xtradb-cluster-operator,
    app.kubernetes.io/name: percona-xtradb-cluster, app.kubernetes.io/part-of: percona-xtradb-cluster, apps.kubernetes.io/pod-index: '0', controller-revision-hash: minimal-cluster-pxc-5cfc49988d,
    statefulset.kubernetes.io/pod-name: minimal-cluster-pxc-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: minimal-cluster-pxc, uid: 78c504f7-2021-4b6e-89ea-7370a4851509, controller: true}
spec:
  securityContext:
    fsGroup: 1001
    supplementalGroups: [1001]
  initContainers:
  - name: pxc-init
    image: percona/percona-xtradb-cluster-operator:1.12.0
    volumeMounts:
    - {name: datadir, mountPath: /var/lib/mysql}
  containers:
  - name: logs
    image: percona/percona-xtradb-cluster-operator:1.12.0-logcollector
    volumeMounts:
    - {name: datadir, mountPath: /var/lib/mysql}
  - name: logrotate
    image: percona/percona-xtradb-cluster-operator:1.12.0-logcollector
    volumeMounts:
    - {name: datadir, mountPath: /var/lib/mysql}
  - name: pxc
    image: percona/percona-xtradb-cluster:8.0.27-18.1
    ports:
    - {containerPort: 3306}
    - {containerPort: 4444}
    - {containerPort: 4567}
    - {containerPort: 4568}
    - {containerPort: 33062}
    - {containerPort: 33060}
    volumeMounts:
    - {name: datadir, mountPath: /var/lib/mysql}
    - {name: config, mountPath: /etc/percona-xtradb-cluster.conf.d}
    - {name: tmp, mountPath: /tmp}
    - {name: ssl, mountPath: /etc/mysql/ssl}
    - {name: ssl-internal, mountPath: /etc/mysql/ssl-internal}
    - {name: mysql-users-secret-file, mountPath: /etc/mysql/mysql-users-secret}
    - {name: auto-config, mountPath: /etc/my.cnf.d}
    - {name: vault-keyring-secret, mountPath: /etc/mysql/vault-keyring-secret}
  volumes:
  - name: datadir
    persistentVolumeClaim: {claimName: datadir-minimal-cluster-pxc-0}
  - emptyDir: {}
    name: tmp
  - configMap: {defaultMode: 420, name: minimal-cluster-pxc, optional: true}
    name: config
  - name: ssl-internal
    secret: {defaultMode: 420, optional: true, secretName: minimal-cluster-ssl-internal}
  - name: ssl
    secret: {defaultMode: 420, optional: true, secretName: minimal-cluster-ssl}
  - configMap: {defaultMode: 420, name: auto-minimal-cluster-pxc, optional: true}
    name: auto-config
  - name: vault-keyring-secret
    secret: {defaultMode: 420, optional: true, secretName: minimal-cluster-vault}
  - name: mysql-users-secret-file
    secret: {defaultMode: 420, optional: false, secretName: internal-minimal-cluster}
