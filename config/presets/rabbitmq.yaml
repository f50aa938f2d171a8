operator: RabbitMQ Cluster Operator
readFrom: rabbitmq/cluster-operator (06cda8e8)
caveats:
  - "From operator 2.17.0 the pod meets restricted, so a finding there comes from spec.override.statefulSet or from another webhook."
  - "A pod that is told to stop waits until its quorum queues can do without it, for up to seven days by default."

kinds:
  - {group: rabbitmq.com, kind: RabbitmqCluster, plural: rabbitmqclusters}

# An older operator's pod declares user 999, so the built-in defaults mend it.
pods:
  - match:
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
    passes: true

clusters:
  - match:
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq, app.kubernetes.io/name: "*"}
    labels: [app.kubernetes.io/name]
