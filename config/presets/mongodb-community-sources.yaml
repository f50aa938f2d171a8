operator: MongoDB Community Operator
readFrom: mongodb/mongodb-kubernetes-operator (f6a53c96)
caveats:
  - "Edits of spec.statefulSet.spec.template.spec that the operator ignored, however old, reach the next pod; run podmend check first to see them."
  - "Pods are matched by the default service name in their app label, so a resource that sets spec.statefulSet.spec.serviceName needs a source of its own."

sources:
  # No label holds the resource's name, so it is found through the pod's StatefulSet.
  - name: mongodb-community
    resource: mongodbcommunity.mongodbcommunity.mongodb.com
    podSpec: spec.statefulSet.spec.template.spec
    match:
      labels: {app: "*-svc"}
      ownerKinds: [StatefulSet]
