operator: MySQL Operator
readFrom: mysql/mysql-operator 2.2.2 (aec777a)
caveats:
  - "Edits of spec.podSpec and spec.router.podSpec that the operator ignored, however old, reach the next pod; run podmend check first to see them."
  - "Read replicas are left alone, since each has a podSpec of its own; an edit of spec.readReplicas[].podSpec is neither applied nor reported."
  - "An operator before 2.1.1 does not label its read replicas, so there spec.podSpec reaches them too."

sources:
  - name: mysql-server
    resource: innodbclusters.mysql.oracle.com
    podSpec: spec.podSpec
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      exceptLabels: {mysql.oracle.com/instance-type: read-replica}
    nameLabel: mysql.oracle.com/cluster
  - name: mysql-router
    resource: innodbclusters.mysql.oracle.com
    podSpec: spec.router.podSpec
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqlrouter}
    nameLabel: mysql.oracle.com/cluster
