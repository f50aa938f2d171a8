# apache/flink-kubernetes-operator 6e9caeb4. Flink itself makes the pods of the native mode.
# flink has USER flink, which is 9999 (apache/flink-docker 983be34). Older images start as root.
apiVersion: v1
kind: Pod
metadata:
  name: events-6d5f7-a1b2c
  labels:
    type: flink-native-kubernetes
    app: events
    component: jobmanager
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: events-6d5f7, uid: 00000000-0000-4000-8000-d00000000008, controller: true}
spec:
  containers:
    - name: flink-main-container
      image: flink:2.2
      volumeMounts:
        - {name: flink-config-volume, mountPath: /opt/flink/conf}
  volumes:
    - {name: flink-config-volume, configMap: {name: flink-config-events}}
---
apiVersion: v1
kind: Pod
metadata:
  name: events-taskmanager-1-1
  labels:
    type: flink-native-kubernetes
    app: events
    component: taskmanager
  ownerReferences:
    - {apiVersion: apps/v1, kind: Deployment, name: events, uid: 00000000-0000-4000-8000-d00000000009, controller: true}
spec:
  containers:
    - name: flink-main-container
      image: flink:2.2
      volumeMounts:
        - {name: flink-config-volume, mountPath: /opt/flink/conf}
  volumes:
    - {name: flink-config-volume, configMap: {name: flink-config-events}}
---
apiVersion: v1
kind: Pod
metadata:
  name: clicks-taskmanager-7c8d9-d3e4f
  labels:
    type: flink-standalone-kubernetes
    app: clicks
    component: taskmanager
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: clicks-taskmanager-7c8d9, uid: 00000000-0000-4000-8000-d00000000010, controller: true}
spec:
  containers:
    - name: flink-main-container
      image: apache/flink:2.2
      volumeMounts:
        - {name: flink-config-volume, mountPath: /opt/flink/conf}
  volumes:
    - {name: flink-config-volume, configMap: {name: flink-config-clicks}}
---
apiVersion: flink.apache.org/v1beta1
kind: FlinkDeployment
metadata: {name: events}
spec:
  image: flink:2.2
  flinkVersion: v2_2
  serviceAccount: flink
  jobManager: {resource: {cpu: 1, memory: 2048m}}
  taskManager: {resource: {cpu: 1, memory: 2048m}}
