# percona/percona-server-mongodb-operator at b15af5003. Secrets and ConfigMaps are left out.
# Image USER: the operator's 2; all others 1001 (percona/percona-docker at 5c654083).
apiVersion: v1
kind: Pod
metadata:
  name: demo-rs0-0
  labels:
    app.kubernetes.io/managed-by: percona-server-mongodb-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: mongod
    app.kubernetes.io/replset: rs0
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-rs0, uid: 671c67c3-1625-4ee7-8706-57d1fa4484ab, controller: true}
spec:
  securityContext: {fsGroup: 1001}
  initContainers:
    - name: mongo-init
      image: percona/percona-server-mongodb-operator:1.22.0
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  containers:
    - name: mongod
      image: percona/percona-server-mongodb:8.0.19-7
      securityContext: {runAsNonRoot: true, runAsUser: 1001}
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
    - name: backup-agent
      image: percona/percona-backup-mongodb:2.12.0
      securityContext: {runAsNonRoot: true, runAsUser: 1001}
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
    - name: logs
      image: percona/fluentbit:4.0.1-1
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
    - name: logrotate
      image: percona/fluentbit:4.0.1-1
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  volumes:
    - {name: mongod-data, persistentVolumeClaim: {claimName: mongod-data-demo-rs0-0}}
    - {name: bin, emptyDir: {}}
    - {name: mongosh, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: demo-cfg-0
  labels:
    app.kubernetes.io/managed-by: percona-server-mongodb-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: cfg
    app.kubernetes.io/replset: cfg
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-cfg, uid: 2477f9bc-e140-461b-b1b5-e62b90485e57, controller: true}
spec:
  securityContext: {fsGroup: 1001}
  initContainers:
    - name: mongo-init
      image: percona/percona-server-mongodb-operator:1.22.0
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  containers:
    - name: mongod
      image: percona/percona-server-mongodb:8.0.19-7
      securityContext: {runAsNonRoot: true, runAsUser: 1001}
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
    - name: backup-agent
      image: percona/percona-backup-mongodb:2.12.0
      securityContext: {runAsNonRoot: true, runAsUser: 1001}
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  volumes:
    - {name: mongod-data, persistentVolumeClaim: {claimName: mongod-data-demo-cfg-0}}
    - {name: bin, emptyDir: {}}
    - {name: mongosh, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: demo-mongos-0
  labels:
    app.kubernetes.io/managed-by: percona-server-mongodb-operator
    app.kubernetes.io/instance: demo
    app.kubernetes.io/component: mongos
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: demo-mongos, uid: e1faeb38-2e79-4304-ac32-318f9a86c8b7, controller: true}
spec:
  securityContext: {fsGroup: 1001}
  initContainers:
    - name: mongo-init
      image: percona/percona-server-mongodb-operator:1.22.0
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  containers:
    - name: mongos
      image: percona/percona-server-mongodb:8.0.19-7
      securityContext: {runAsNonRoot: true, runAsUser: 1001}
      volumeMounts: [{name: mongod-data, mountPath: /data/db}, {name: bin, mountPath: /opt/percona}]
  volumes:
    - {name: mongod-data, emptyDir: {}}
    - {name: bin, emptyDir: {}}
    - {name: mongosh, emptyDir: {}}
---
apiVersion: psmdb.percona.com/v1
kind: PerconaServerMongoDB
metadata: {name: demo}
spec:
  crVersion: 1.22.0
  image: percona/percona-server-mongodb:8.0.19-7
  replsets:
    - name: rs0
      size: 3
      volumeSpec: {persistentVolumeClaim: {resources: {requests: {storage: 6Gi}}}}
  sharding:
    enabled: true
    configsvrReplSet:
      size: 3
      volumeSpec: {persistentVolumeClaim: {resources: {requests: {storage: 6Gi}}}}
    mongos: {size: 2}
  logcollector: {enabled: true, image: "percona/fluentbit:4.0.1-1"}
  backup: {enabled: true, image: "percona/percona-backup-mongodb:2.12.0"}
