operator: Zalando Postgres Operator
readFrom: zalando/postgres-operator (a7aaad0a)
runAgainstImages: false
caveats:
  - "Spilo's cron needs setuid, so with privilege escalation off, backups and certificate rotation stop."
  - "The image starts as root, so runAsNonRoot stops the pod until spec.spiloRunAsUser is set; the operator's configuration suggests user 101 and group 103."
  - "The operator loops when its StatefulSet is mutated, so no rule with templates: true may match it."

pods:
  - match:
      labels: {application: spilo, cluster-name: "*"}
    switch: "set spec.spiloRunAsUser, spiloRunAsGroup and spiloFSGroup, and turn off spilo_allow_privilege_escalation, which stops backups and certificate rotation"

primary:
  labels: {application: spilo, spilo-role: [master, primary]}
