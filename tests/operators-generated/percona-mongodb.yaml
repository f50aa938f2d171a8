# Pods that Percona Operator for MongoDB 1.14.0 has made, without the fields that podmend does not read.
apiVersion: v1
kind: Pod
metadata:
  name: minimal-cluster-cfg-0
  labels: {app.kubernetes.io/component: cfg, app.kubernetes.io/instance: minimal-cluster, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: cfg, apps.kubernetes.io/pod-index: '0',
    controller-revision-hash: minimal-cluster-cfg-568855c9d7, statefulset.kubernetes.io/pod-name: minimal-cluster-cfg-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: minimal-cluster-cfg, uid: 73bf936d-561b-492d-b1f0-231cab6c0d6c, controller: true}
spec:
  securityContext: {fsGroup: 1001}
  initContainers:
  - name: mongo-init
    image: percona/percona-server-mongodb-operator:1.14.0
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: bin, mountPath: /opt/percona}
  containers:
  - name: mongod
    image: percona/percona-server-mongodb:5.0.11-10
    securityContext: {runAsNonRoot: true, runAsUser: 1001}
    ports:
    - {containerPort: 27017}
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: minimal-cluster-mongodb-keyfile, mountPath: /etc/mongodb-secrets, readOnly: true}
    - {name: ssl, mountPath: /etc/mongodb-ssl, readOnly: true}
    - {name: ssl-internal, mountPath: /etc/mongodb-ssl-internal, readOnly: true}
    - {name: minimal-cluster-mongodb-encryption-key, mountPath: /etc/mongodb-encryption, readOnly: true}
    - {name: users-secret-file, mountPath: /etc/users-secret}
  volumes:
  - name: mongod-data
    persistentVolumeClaim: {claimName: mongod-data-minimal-cluster-cfg-0}
  - name: minimal-cluster-mongodb-keyfile
    secret: {defaultMode: 288, optional: false, secretName: minimal-cluster-mongodb-keyfile}
  - emptyDir: {}
    name: bin
  - name: minimal-cluster-mongodb-encryption-key
    secret: {defaultMode: 288, optional: false, secretName: minimal-cluster-mongodb-encryption-key}
  - name: ssl
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl}
  - name: ssl-internal
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl-internal}
  - name: users-secret-file
    secret: {defaultMode: 420, secretName: internal-minimal-cluster-users}
---
apiVersion: v1
kind: Pod
metadata:
  name: minimal-cluster-mongos-0
  labels: {app.kubernetes.io/component: mongos, app.kubernetes.io/instance: minimal-cluster, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb, apps.kubernetes.io/pod-index: '0', controller-revision-hash: minimal-cluster-mongos-6fc4df5f68,
    statefulset.kubernetes.io/pod-name: minimal-cluster-mongos-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: minimal-cluster-mongos, uid: 751d8b7a-d2b2-464a-b6ac-ea9fe1a07dc3, controller: true}
spec:
  initContainers:
  - name: mongo-init
    image: percona/percona-server-mongodb-operator:1.14.0
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: bin, mountPath: /opt/percona}
  containers:
  - name: mongos
    image: percona/percona-server-mongodb:5.0.11-10
    ports:
    - {containerPort: 27017}
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: minimal-cluster-mongodb-keyfile, mountPath: /etc/mongodb-secrets, readOnly: true}
    - {name: ssl, mountPath: /etc/mongodb-ssl, readOnly: true}
    - {name: ssl-internal, mountPath: /etc/mongodb-ssl-internal, readOnly: true}
    - {name: users-secret-file, mountPath: /etc/users-secret, readOnly: true}
  volumes:
  - name: minimal-cluster-mongodb-keyfile
    secret: {defaultMode: 288, optional: false, secretName: minimal-cluster-mongodb-keyfile}
  - name: ssl
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl}
  - name: ssl-internal
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl-internal}
  - emptyDir: {}
    name: mongod-data
  - name: users-secret-file
    secret: {defaultMode: 420, secretName: internal-minimal-cluster-users}
  - emptyDir: {}
    name: bin
---
apiVersion: v1
kind: Pod
metadata:
  name: minimal-cluster-rs0-0
  labels: {app.kubernetes.io/component: mongod, app.kubernetes.io/instance: minimal-cluster, app.kubernetes.io/managed-by: percona-server-mongodb-operator,
    app.kubernetes.io/name: percona-server-mongodb, app.kubernetes.io/part-of: percona-server-mongodb, app.kubernetes.io/replset: rs0, apps.kubernetes.io/pod-index: '0',
    controller-revision-hash: minimal-cluster-rs0-7b79b7998d, statefulset.kubernetes.io/pod-name: minimal-cluster-rs0-0}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: minimal-cluster-rs0, uid: dd51250b-c0f8-4512-9c32-2e421d4e82e8, controller: true}
spec:
  securityContext: {fsGroup: 1001}
  initContainers:
  - name: mongo-init
    image: percona/percona-server-mongodb-operator:1.14.0
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: bin, mountPath: /opt/percona}
  containers:
  - name: mongod
    image: percona/percona-server-mongodb:5.0.11-10
    securityContext: {runAsNonRoot: true, runAsUser: 1001}
    ports:
    - {containerPort: 27017}
    volumeMounts:
    - {name: mongod-data, mountPath: /data/db}
    - {name: minimal-cluster-mongodb-keyfile, mountPath: /etc/mongodb-secrets, readOnly: true}
    - {name: ssl, mountPath: /etc/mongodb-ssl, readOnly: true}
    - {name: ssl-internal, mountPath: /etc/mongodb-ssl-internal, readOnly: true}
    - {name: minimal-cluster-mongodb-encryption-key, mountPath: /etc/mongodb-encryption, readOnly: true}
    - {name: users-secret-file, mountPath: /etc/users-secret}
  volumes:
  - name: mongod-data
    persistentVolumeClaim: {claimName: mongod-data-minimal-cluster-rs0-0}
  - name: minimal-cluster-mongodb-keyfile
    secret: {defaultMode: 288, optional: false, secretName: minimal-cluster-mongodb-keyfile}
  - emptyDir: {}
    name: bin
  - name: minimal-cluster-mongodb-encryption-key
    secret: {defaultMode: 288, optional: false, secretName: minimal-cluster-mongodb-encryption-key}
  - name: ssl
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl}
  - name: ssl-internal
    secret: {defaultMode: 288, optional: true, secretName: minimal-cluster-ssl-internal}
  - name: users-secret-file
    secret: {defaultMode: 420, secretName: internal-minimal-cluster-users}
