# The six-container pod of the benchmarks. It declares a user, and needs everything else.
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  labels: {app.kubernetes.io/name: db, app.kubernetes.io/managed-by: db-operator, component: server}
  ownerReferences:
  - {apiVersion: apps/v1, kind: StatefulSet, name: db, uid: 5d2b1c0e-7a41-4c55-9a0e-2f6d1e3b8c77, controller: true}
spec:
  securityContext: {runAsUser: 27, runAsGroup: 27, fsGroup: 27}
  initContainers:
  - name: configure
    image: example.com/db/operator:2.2.2
    args: [configure, --data=/var/lib/db]
    volumeMounts: [{name: config, mountPath: /etc/db}]
  - name: initialise
    image: example.com/db/server:9.1.0
    volumeMounts: [{name: data, mountPath: /var/lib/db}, {name: config, mountPath: /etc/db}]
  containers:
  - name: server
    image: example.com/db/server:9.1.0
    env: [{name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}, {name: SOCKET, value: /run/db/socket}]
    ports: [{name: db, containerPort: 3306}]
    readinessProbe: {tcpSocket: {port: db}}
    volumeMounts: [{name: data, mountPath: /var/lib/db}, {name: config, mountPath: /etc/db}, {name: run, mountPath: /run/db}]
  - name: sidecar
    image: example.com/db/operator:2.2.2
    volumeMounts: [{name: run, mountPath: /run/db}]
  - name: metrics
    image: example.com/db/exporter:0.14.0
    ports: [{name: metrics, containerPort: 9104}]
  - name: logs
    image: example.com/logs/shipper:3.1.0
  volumes:
  - {name: data, persistentVolumeClaim: {claimName: data-db-0}}
  - {name: config, emptyDir: {}}
  - {name: run, emptyDir: {}}
