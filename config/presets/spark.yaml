operator: Kubeflow Spark Operator
readFrom: kubeflow/spark-operator 2.5.0-rc.0 (38082f33)
caveats:
  - "The operator's webhook replaces a whole securityContext with the one in the resource, so podmend can complete it only in a second pass."
  - "Only the stock images get UID 185; an image built on them inherits the user name spark, and needs a rule with that runAsUser."
  - "The settings name UID 185 too, so change it if your image has another user."
  - "An edit of a running SparkApplication submits it again."
  - "Drivers and executors are never evicted, so a streaming application is mended only when you restart it."

kinds:
  - {group: sparkoperator.k8s.io, kind: SparkApplication, plural: sparkapplications, isOneRun: true}
  - {group: sparkoperator.k8s.io, kind: ScheduledSparkApplication, plural: scheduledsparkapplications, isScheduled: true}
  - {group: sparkoperator.k8s.io, kind: SparkConnect, plural: sparkconnects}

pods:
  - match: {labels: {sparkoperator.k8s.io/scheduled-app-name: "*", spark-role: [driver, executor]}}
    kind: ScheduledSparkApplication
    settings:
      spec.template.driver.securityContext:
        {runAsNonRoot: true, runAsUser: 185, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
      spec.template.executor.securityContext:
        {runAsNonRoot: true, runAsUser: 185, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {sparkoperator.k8s.io/app-name: "*", spark-role: [driver, executor]}}
    kind: SparkApplication
    settings:
      spec.driver.securityContext:
        {runAsNonRoot: true, runAsUser: 185, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
      spec.executor.securityContext:
        {runAsNonRoot: true, runAsUser: 185, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {sparkoperator.k8s.io/connect-name: "*"}}
    kind: SparkConnect
    noSettingFor: "a Spark Connect pod, other than a pod template of your own in spec.server.template and spec.executor.template"

neverEvict:
  - {labels: {spark-role: driver}}
  - {labels: {sparkoperator.k8s.io/launched-by-spark-operator: "true", spark-role: "*"}}

rules:
  # The image's USER is the name spark, which the kubelet cannot check.
  - name: spark-user
    match:
      labels: {sparkoperator.k8s.io/launched-by-spark-operator: "true"}
      # Docker's official image has no prefix, and "*spark:*" would match users' own images.
      images: ["*apache/spark:*", "*apache/spark@*", "*library/spark:*", "*library/spark@*", "spark:*", "spark@*"]
    defaults:
      container:
        securityContext: {runAsUser: 185}
