operator: MongoDB Community Operator
readFrom: mongodb/mongodb-kubernetes (67a92993f)
caveats:
  - "This preset changes nothing: pods of mongodb-kubernetes pass since June 2026, and the built-in defaults take older ones to restricted."
  - "With MANAGED_SECURITY_CONTEXT=true the operator sets no user, and the platform must assign one."
  - "If a change under spec.statefulSet.spec.template.spec does not reach the pods, the mongodb-community-sources preset applies it."
  - "No label marks the primary, so a rollout may replace it first and cause more than one election."

kinds:
  - {group: mongodbcommunity.mongodb.com, kind: MongoDBCommunity, plural: mongodbcommunity}

pods:
  # The pod's one label, app, does not name the operator; the image of its readiness probe does.
  - match:
      images: ["*mongodb-kubernetes-readinessprobe*"]
    kind: MongoDBCommunity
    # The pod's securityContext replaces the operator's as a whole. A container's is merged field by field.
    settings:
      spec.statefulSet.spec.template.spec.securityContext: {runAsNonRoot: true, runAsUser: 2000, fsGroup: 2000, seccompProfile: {type: RuntimeDefault}}
      spec.statefulSet.spec.template.spec.initContainers[name=mongod-posthook].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.statefulSet.spec.template.spec.initContainers[name=mongodb-agent-readinessprobe].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.statefulSet.spec.template.spec.containers[name=mongod].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      spec.statefulSet.spec.template.spec.containers[name=mongodb-agent].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

clusters:
  - match:
      labels: {app: "*"}
      images: ["*mongodb-kubernetes-readinessprobe*"]
    labels: [app]
