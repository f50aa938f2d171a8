operator: RabbitMQ Cluster Operator
readFrom: rabbitmq/cluster-operator (06cda8e8)
runAgainstImages: false
caveats:
  - "At the version read the pod meets restricted and has requests, so a finding comes from an override, another webhook or another version of the operator."

pods:
  - match:
      labels: {app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
    switch: "set the field under spec.override.statefulSet on the RabbitmqCluster"
