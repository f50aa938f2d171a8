# Scanners such as Trivy score a workload's template, not its pods. This baseline mends the template of the MySQL
# Operator's StatefulSet, to clear Trivy's seccomp (KSV-0104), request (KSV-0015, KSV-0016) and limit (KSV-0011,
# KSV-0018) findings. Changing a template rolls its pods.
rules:
  - name: scanned-mysql
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
    templates: true
    # A template gets only the resources that this rule sets. Size them for your servers: a limit throttles or
    # kills, and must not be below a request that the pod already has.
    defaults:
      container:
        resources:
          requests: {cpu: 20m, memory: 160Mi}
          limits: {cpu: "2", memory: 2Gi}
