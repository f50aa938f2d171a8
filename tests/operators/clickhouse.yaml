# Altinity/clickhouse-operator at 50e8d0490. The default server is in tests/corpus; the one here has a log volume.
# Image USER: root for all three. The server and Keeper have a user 101 (ClickHouse/ClickHouse at 00b7432b).
apiVersion: v1
kind: Pod
metadata:
  name: chi-logged-main-0-0-0
  labels:
    clickhouse.altinity.com/app: chop
    clickhouse.altinity.com/chi: logged
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: chi-logged-main-0-0, uid: 6bf5aa50-f996-4f28-a4c4-a3062fdf4db9, controller: true}
spec:
  containers:
    - name: clickhouse
      image: clickhouse/clickhouse-server:latest
      volumeMounts: [{name: data, mountPath: /var/lib/clickhouse}, {name: log, mountPath: /var/log/clickhouse-server}]
    - name: clickhouse-log
      image: ubi8/ubi-minimal:latest
      volumeMounts: [{name: data, mountPath: /var/lib/clickhouse}, {name: log, mountPath: /var/log/clickhouse-server}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-chi-logged-main-0-0-0}}
    - {name: log, persistentVolumeClaim: {claimName: log-chi-logged-main-0-0-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: chk-demo-main-0-0-0
  labels:
    clickhouse-keeper.altinity.com/app: chop
    clickhouse-keeper.altinity.com/chk: demo
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: chk-demo-main-0-0, uid: 536afd8d-343f-458d-98e1-c373817ecc39, controller: true}
spec:
  containers:
    - name: clickhouse-keeper
      image: clickhouse/clickhouse-keeper:latest
      volumeMounts: [{name: data, mountPath: /var/lib/clickhouse-keeper}]
  volumes:
    - {name: data, persistentVolumeClaim: {claimName: data-chk-demo-main-0-0-0}}
---
apiVersion: v1
kind: Pod
metadata:
  name: chk-bare-main-0-0-0
  labels:
    clickhouse-keeper.altinity.com/app: chop
    clickhouse-keeper.altinity.com/chk: bare
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: chk-bare-main-0-0, uid: 7f138151-5e88-4fed-87f3-8010c4eb08d3, controller: true}
spec:
  containers:
    - name: clickhouse-keeper
      image: clickhouse/clickhouse-keeper:latest
---
apiVersion: clickhouse.altinity.com/v1
kind: ClickHouseInstallation
metadata: {name: demo}
spec:
  configuration:
    clusters: [{name: main}]
  defaults:
    templates: {podTemplate: default, dataVolumeClaimTemplate: data}
  templates:
    podTemplates:
      - name: default
        spec:
          containers: [{name: clickhouse, image: "clickhouse/clickhouse-server:latest"}]
    volumeClaimTemplates:
      - name: data
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: clickhouse-keeper.altinity.com/v1
kind: ClickHouseKeeperInstallation
metadata: {name: demo}
spec:
  configuration:
    clusters: [{name: main}]
  defaults:
    templates: {podTemplate: default, dataVolumeClaimTemplate: data}
  templates:
    podTemplates:
      - name: default
        spec:
          containers: [{name: clickhouse-keeper, image: "clickhouse/clickhouse-keeper:latest"}]
    volumeClaimTemplates:
      - name: data
        spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
