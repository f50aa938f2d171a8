operator: MySQL Operator
readFrom: mysql/mysql-operator 2.2.2 (aec777a)
runAgainstImages: false
caveats:
  - "Edits of spec.podSpec and spec.router.podSpec that the operator ignored, however old, reach the next pod; run podmend check first to see them."
  - "Read replicas carry the servers' labels, so spec.podSpec reaches them too and wins over a replica's own podSpec."

sources:
  - name: mysql-server
    resource: innodbclusters.mysql.oracle.com
    podSpec: spec.podSpec
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
    nameLabel: mysql.oracle.com/cluster
  - name: mysql-router
    resource: innodbclusters.mysql.oracle.com
    podSpec: spec.router.podSpec
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqlrouter}
    nameLabel: mysql.oracle.com/cluster
