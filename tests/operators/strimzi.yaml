# strimzi/strimzi-kafka-operator at 8541da1e33. The Kafka pod is in tests/corpus.
# USER: 1001 for kafka, operator and kafka-bridge. The builder needs root.
apiVersion: v1
kind: Pod
metadata:
  name: example-entity-operator-a
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: entity-operator, strimzi.io/cluster: example, strimzi.io/kind: Kafka}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-entity-operator, uid: 3f119154-e1de-5f10-87ba-e959d355d2d7, controller: true}
spec:
  containers:
    - name: topic-operator
      image: strimzi/operator:1.2.0
      volumeMounts: [{name: strimzi-to-tmp, mountPath: /tmp}]
    - name: user-operator
      image: strimzi/operator:1.2.0
      volumeMounts: [{name: strimzi-uo-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-to-tmp, emptyDir: {medium: Memory}}
    - {name: strimzi-uo-tmp, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-cruise-control-a
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: cruise-control, strimzi.io/cluster: example, strimzi.io/kind: Kafka}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-cruise-control, uid: 7cca87f6-d9bf-59a7-94f7-4bfe9d0a44e4, controller: true}
spec:
  containers:
    - name: cruise-control
      image: strimzi/kafka:1.2.0-kafka-4.3.0
      volumeMounts: [{name: strimzi-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-tmp, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-kafka-exporter-a
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-exporter, strimzi.io/cluster: example, strimzi.io/kind: Kafka}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-kafka-exporter, uid: 1e066256-5338-58fb-9a46-a74451fd92ac, controller: true}
spec:
  containers:
    - name: example-kafka-exporter
      image: strimzi/kafka:1.2.0-kafka-4.3.0
      volumeMounts: [{name: strimzi-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-tmp, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-connect-0
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-connect, strimzi.io/cluster: example, strimzi.io/kind: KafkaConnect}
  ownerReferences:
    - {apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, name: example-connect, uid: c0afcfc6-932d-5092-950e-efd87ee56b03, controller: true}
spec:
  containers:
    - name: example-connect
      image: strimzi/kafka:1.2.0-kafka-4.3.0
      volumeMounts: [{name: strimzi-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-tmp, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-mirrormaker2-0
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-mirror-maker-2, strimzi.io/cluster: example, strimzi.io/kind: KafkaMirrorMaker2}
  ownerReferences:
    - {apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, name: example-mirrormaker2, uid: f6025029-a4d8-5036-af0c-d454d42e730a, controller: true}
spec:
  containers:
    - name: example-mirrormaker2
      image: strimzi/kafka:1.2.0-kafka-4.3.0
      volumeMounts: [{name: strimzi-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-tmp, emptyDir: {medium: Memory}}
---
apiVersion: v1
kind: Pod
metadata:
  name: example-bridge-a
  labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-bridge, strimzi.io/cluster: example, strimzi.io/kind: KafkaBridge}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: example-bridge, uid: 38ea3217-7be5-5feb-b17f-05118b8dfa9e, controller: true}
spec:
  containers:
    - name: example-bridge
      image: strimzi/kafka-bridge:1.1.0
      volumeMounts: [{name: strimzi-tmp, mountPath: /tmp}]
  volumes:
    - {name: strimzi-tmp, emptyDir: {medium: Memory}}
---
apiVersion: kafka.strimzi.io/v1
kind: Kafka
metadata: {name: example}
spec:
  kafka: {listeners: [{name: plain, port: 9092, type: internal, tls: false}]}
  entityOperator: {topicOperator: {}, userOperator: {}}
  cruiseControl: {config: {replication.throttle: 1000000}}
  kafkaExporter: {topicRegex: .*}
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaConnect
metadata: {name: example}
spec:
  replicas: 1
  bootstrapServers: 'example-kafka-bootstrap:9092'
  groupId: example
  configStorageTopic: configs
  statusStorageTopic: status
  offsetStorageTopic: offsets
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaMirrorMaker2
metadata: {name: example}
spec:
  replicas: 1
  target: {alias: here, bootstrapServers: 'example-kafka-bootstrap:9092', groupId: example, configStorageTopic: configs, statusStorageTopic: status, offsetStorageTopic: offsets}
  mirrors: [{source: {alias: there, bootstrapServers: 'there.example:9092'}, sourceConnector: {}}]
---
apiVersion: kafka.strimzi.io/v1
kind: KafkaBridge
metadata: {name: example}
spec:
  replicas: 1
  bootstrapServers: 'example-kafka-bootstrap:9092'
  http: {port: 8080}
