operator: Strimzi
readFrom: strimzi/strimzi-kafka-operator (8541da1e33)
runAgainstImages: false
caveats:
  - "The pod names no user, but the image's is 1001, so a rule with assumeNonRoot fits the stock image."
  - "Strimzi's optional in-place resize overwrites injected requests; with it, set requests on Strimzi's own resources."
  - "To change one cluster rather than every cluster of the operator, use template.pod and template.kafkaContainer."

pods:
  - match:
      labels: {app.kubernetes.io/managed-by: strimzi-cluster-operator}
    switch: "set STRIMZI_POD_SECURITY_PROVIDER_CLASS=restricted on the cluster operator"
