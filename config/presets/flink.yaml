operator: Flink Kubernetes Operator
readFrom: apache/flink-kubernetes-operator (6e9caeb4)
caveats:
  - "An edit of podTemplate or restartNonce restarts the job, which loses its state unless spec.job.upgradeMode is savepoint or last-state."
  - "Job managers and task managers are never evicted, since a job without high availability and checkpoints would not recover."
  - "Only the stock images get UID 9999; an image built on them needs a rule with that runAsUser."
  - "The settings name UID 9999 too, so change it if your image has another user."
  - "The operator merges the containers of spec.podTemplate with those of a manager's own podTemplate by position, so put flink-main-container first in each."

kinds:
  - {group: flink.apache.org, kind: FlinkDeployment, plural: flinkdeployments}
  - {group: flink.apache.org, kind: FlinkBlueGreenDeployment, plural: flinkbluegreendeployments}

pods:
  - match: {labels: {type: [flink-native-kubernetes, flink-standalone-kubernetes]}}
    kind: FlinkDeployment
    settings:
      spec.podTemplate.spec.containers[name=flink-main-container].securityContext:
        {runAsNonRoot: true, runAsUser: 9999, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}

neverEvict:
  - {labels: {type: [flink-native-kubernetes, flink-standalone-kubernetes], component: [jobmanager, taskmanager]}}

rules:
  # The image's USER is the name flink. An older image starts as root and then switches to that user.
  - name: flink-user
    match:
      labels: {type: [flink-native-kubernetes, flink-standalone-kubernetes]}
      containers: [flink-main-container]
      # Docker's official image has no prefix, and "*flink:*" would match users' own images.
      images: ["*apache/flink:*", "*apache/flink@*", "*library/flink:*", "*library/flink@*", "flink:*", "flink@*"]
    defaults:
      container:
        securityContext: {runAsUser: 9999}
