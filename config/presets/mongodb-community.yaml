operator: MongoDB Community Operator
readFrom: mongodb/mongodb-kubernetes-operator (f6a53c96)
runAgainstImages: false
caveats:
  - "This preset changes nothing: the pod already has user 2000, an fsGroup and requests, and the built-in defaults take it to restricted."
  - "With MANAGED_SECURITY_CONTEXT=true the operator sets no user, and the platform must assign one."
  - "If a change under spec.statefulSet.spec.template.spec does not reach the pods, the mongodb-community-sources preset applies it."

pods:
  # The pod's one label, app, does not name the operator; the image of its readiness probe does.
  - match:
      images: ["*mongodb-kubernetes-readinessprobe*"]
    switch: "set the field under spec.statefulSet.spec.template.spec on the MongoDBCommunity"
