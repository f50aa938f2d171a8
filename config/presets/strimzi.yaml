operator: Strimzi
readFrom: strimzi/strimzi-kafka-operator (8541da1e33)
caveats:
  - "The pod that builds an image for a KafkaConnect with spec.build needs root, so builds fail in a namespace that enforces restricted, and under the operator's restricted provider."
  - "An image of your own, including one that Kafka Connect built, is not assumed to be non-root; give it assumeNonRoot in a rule if its user is still 1001."
  - "A KafkaNodePool's template.kafkaContainer or template.initContainer replaces the Kafka resource's as a whole, so such a pool needs the securityContext too."
  - "Strimzi's optional in-place resize overwrites injected requests; with it, set requests on Strimzi's own resources."

kinds:
  - {group: kafka.strimzi.io, kind: Kafka, plural: kafkas}
  - {group: kafka.strimzi.io, kind: KafkaNodePool, plural: kafkanodepools}
  - {group: kafka.strimzi.io, kind: KafkaConnect, plural: kafkaconnects}
  - {group: kafka.strimzi.io, kind: KafkaMirrorMaker2, plural: kafkamirrormaker2s}
  - {group: kafka.strimzi.io, kind: KafkaBridge, plural: kafkabridges}

# The settings are all on containers, because one in template.pod would replace the operator's fsGroup.
pods:
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka}
    kind: Kafka
    settings:
      spec.kafka.template.kafkaContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      spec.kafka.template.initContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  # Strimzi has ZooKeeper up to 0.45.
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: zookeeper}
    kind: Kafka
    settings:
      spec.zookeeper.template.zookeeperContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.zookeeper
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: entity-operator}
    kind: Kafka
    settings:
      spec.entityOperator.template.topicOperatorContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      spec.entityOperator.template.userOperatorContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.entityOperator
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: cruise-control}
    kind: Kafka
    settings:
      spec.cruiseControl.template.cruiseControlContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.cruiseControl
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-exporter}
    kind: Kafka
    settings:
      spec.kafkaExporter.template.container.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.kafkaExporter
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-connect}
    kind: KafkaConnect
    settings:
      spec.template.connectContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      spec.template.initContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-mirror-maker-2}
    kind: KafkaMirrorMaker2
    settings:
      spec.template.connectContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      spec.template.initContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-bridge}
    kind: KafkaBridge
    settings:
      spec.template.bridgeContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
      spec.template.initContainer.securityContext: {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-connect-build}
    kind: KafkaConnect
    onlyIf: spec.build
    noSettingFor: "the Kafka Connect build, which needs root"
  # Any other pod.
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator}
    operatorSetting: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"

clusters:
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: [kafka, zookeeper], strimzi.io/cluster: "*"}
    labels: [strimzi.io/cluster]
    readyDoesNotShow: "that its replicas are in sync, as `kafka-topics.sh --describe --under-replicated-partitions` does"

onDemand:
  # The operator builds again after each change of spec.build, and after its own upgrade.
  - name: build
    kind: KafkaConnect
    enabledBy: [spec.build]
    ownerKind: KafkaConnect
    from:
      podSecurityContext: spec.template.buildPod.securityContext
      securityContext: spec.template.buildContainer.securityContext
    pod:
      metadata:
        labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator, app.kubernetes.io/name: kafka-connect-build}
      spec:
        restartPolicy: Never
        containers:
          - {name: connect-build, image: "kaniko-project/executor:latest"}

rules:
  # Each of these images has USER 1001.
  - name: strimzi-non-root
    match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator}
      images:
        - "*strimzi/kafka:*"
        - "*strimzi/kafka@*"
        - "*strimzi/operator:*"
        - "*strimzi/operator@*"
        - "*strimzi/kafka-bridge:*"
        - "*strimzi/kafka-bridge@*"
    assumeNonRoot: true
