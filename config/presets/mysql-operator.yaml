operator: MySQL Operator
readFrom: mysql/mysql-operator 2.2.2 (aec777a)
runAgainstImages: false
caveats:
  - "Without fixdatadir and fixdumpdir, nothing makes user 27 the owner of a new volume's top directory or closes it to mode 0700."
  - "The metrics container logs in through a socket as user 2, so no rule may override its runAsUser."
  - "The operator ignores an edit of spec.podSpec on a running cluster; the mysql-operator-sources preset applies it."
  - "Do not use spec.datadirPermissions.setRightsUsingInitContainer: false. It does nothing on an existing cluster, and if it was set at creation, a version change adds a fixdatadir with no command."
  - "Backup pods have no podSpec and no switch, and only a backup to a volume claim has fixdumpdir."

pods:
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      containers: [fixdatadir]
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
    switch: "set the field under spec.podSpec when creating the InnoDBCluster"
  - match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqlrouter}
    switch: "set the field under spec.router.podSpec when creating the InnoDBCluster"
  # The operator labels a backup's Job but not its pod, so the pod is known by its image.
  - match:
      ownerKinds: [Job]
      images: ["*/community-operator:*", "*/community-operator@*", "*/enterprise-operator:*", "*/enterprise-operator@*"]

primary:
  labels: {mysql.oracle.com/cluster-role: PRIMARY}

# The router needs no rule: the built-in defaults take it to restricted.
rules:
  - name: mysql-sidecar-requests
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      containers: [sidecar]
    defaults:
      container:
        resources:
          requests: {cpu: 20m, memory: 160Mi}
  # Both init containers run as root only to chown a volume, which fsGroup makes writable instead.
  - name: mysql-no-fixdatadir
    match:
      labels: {app.kubernetes.io/managed-by: mysql-operator, component: mysqld}
      hasFsGroup: true
    removeInitContainers: [fixdatadir]
  - name: mysql-no-fixdumpdir
    match:
      images: ["*/community-operator:*", "*/community-operator@*", "*/enterprise-operator:*", "*/enterprise-operator@*"]
      hasFsGroup: true
    removeInitContainers: [fixdumpdir]
