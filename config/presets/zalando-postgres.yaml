operator: Zalando Postgres Operator
readFrom: zalando/postgres-operator 2.0.1 (a7aaad0a), zalando/spilo 4.0-p3 (7cb50bd)
run: with Patroni 4.1.6 on a node, without the operator and Spilo
caveats:
  - "Without privilege escalation, the cron of Spilo before 2.1-p4 runs no base backups and reloads no certificates, so such an image stays blocked, as does one that is named by its digest alone."
  - "The operator's reference still says that backups need privilege escalation, and Spilo after 4.0-p3 was not read, so check that the next scheduled base backup arrives."
  - "Your own Spilo image, sidecars and init containers get no user from this preset."
  - "If you set spiloRunAsUser, the logical backup runs as that user too, and may then have no writable home directory for its upload tool."
  - "The preset knows the pods by the default values of cluster_labels, cluster_name_label and pod_role_label."

kinds:
  - {group: acid.zalan.do, kind: postgresql, plural: postgresqls}
rewritesTemplates: true

# spec.spiloRunAsUser is not offered as a setting. It does not reach restricted, and it also changes the backup's user.
pods:
  - match:
      labels: {application: spilo, cluster-name: "*"}
      containers: [postgres]
      images: ["*/spilo-*:1.*", "*/spilo-*:2.0-*", "*/spilo-*:2.1-p1*", "*/spilo-*:2.1-p2*", "*/spilo-*:2.1-p3*"]
    operatorSetting: "set docker_image, or the cluster's spec.dockerImage, to Spilo 2.1-p4 or later"
  - match:
      labels: {application: spilo, cluster-name: "*"}
      containers: [postgres]
      images: ["*/spilo-*@*"]
      exceptImages: ["*/spilo-*:*.*"]
    operatorSetting: "give Spilo's image a tag before its digest, which shows that it is 2.1-p4 or later"
  - match:
      labels: {application: spilo, cluster-name: "*"}
    noSettingFor: "runAsNonRoot, the seccomp profile and dropped capabilities"
  - match:
      labels: {application: db-connection-pooler, cluster-name: "*"}
    noSettingFor: "runAsNonRoot, the seccomp profile and dropped capabilities"
  - match:
      labels: {application: spilo-logical-backup, cluster-name: "*"}
    noSettingFor: "runAsNonRoot, the seccomp profile and dropped capabilities"

clusters:
  - match:
      labels: {application: spilo, cluster-name: "*"}
    labels: [cluster-name]
primary:
  # Poolers have spilo-role too.
  match:
    labels: {application: spilo, spilo-role: [master, primary]}
  restart: "kubectl annotate pod -n {namespace} {primary} zalando-postgres-operator-rolling-update-required=true"
  patroniContainer: postgres
  switchover: "kubectl exec -n {namespace} {primary} -c postgres -- patronictl switchover {cluster} --candidate {candidate} --force"

onDemand:
  - name: logical-backup
    kind: postgresql
    enabledBy: [spec.enableLogicalBackup]
    ownerKind: Job
    pod:
      metadata:
        labels:
          application: spilo-logical-backup
          cluster-name: example
      spec:
        restartPolicy: Never
        containers:
          - name: logical-backup
            image: zalando/postgres-operator/logical-backup:v2.0.1
            securityContext: {allowPrivilegeEscalation: true, privileged: false, readOnlyRootFilesystem: false}

# The pooler needs no rule: it declares user 100, so the built-in defaults take it to restricted.
rules:
  # There is no runAsGroup. The runtime takes group 103 from the image's entry for user 101, and a pod that declares
  # another user, as on OpenShift, needs to keep group 0 to write to /run.
  - name: zalando-postgres-spilo
    match:
      labels: {application: spilo, cluster-name: "*"}
      containers: [postgres]
      images: ["*zalando/spilo-*:*.*", "*acid/spilo-*:*.*"]
      exceptImages: ["*/spilo-*:1.*", "*/spilo-*:2.0-*", "*/spilo-*:2.1-p1*", "*/spilo-*:2.1-p2*", "*/spilo-*:2.1-p3*"]
    defaults:
      container:
        securityContext: {runAsUser: 101}
    override:
      container:
        securityContext: {allowPrivilegeEscalation: false}
  - name: zalando-postgres-volume
    match:
      labels: {application: spilo, cluster-name: "*"}
      containers: [postgres]
      images: ["*zalando/spilo-*:*.*", "*acid/spilo-*:*.*"]
      exceptImages: ["*/spilo-*:1.*", "*/spilo-*:2.0-*", "*/spilo-*:2.1-p1*", "*/spilo-*:2.1-p2*", "*/spilo-*:2.1-p3*"]
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 103, fsGroupChangePolicy: OnRootMismatch}
    accept: {findings: [fs-group-opens-files], reason: "Spilo makes its data directory private again at each start"}
  # aws, gsutil and az write to their home directory. The image has no user of its own, so this is Ubuntu's nobody,
  # whose home is /nonexistent.
  - name: zalando-postgres-logical-backup
    match:
      labels: {application: spilo-logical-backup, cluster-name: "*"}
      containers: [logical-backup]
      images: ["*postgres-operator/logical-backup:*", "*postgres-operator/logical-backup@*", "*acid/logical-backup:*", "*acid/logical-backup@*"]
    defaults:
      container:
        securityContext: {runAsUser: 65534}
        writablePaths: [/nonexistent]
    override:
      container:
        securityContext: {allowPrivilegeEscalation: false}
