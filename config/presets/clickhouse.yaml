operator: Altinity ClickHouse Operator
readFrom: Altinity/clickhouse-operator 0.25.6 (50e8d0490)
caveats:
  - "A pod with a stock image gets user 101, which each container without a user of its own inherits; one that needs root must set runAsUser."
  - "An image whose binary has a file capability does not start once all capabilities are dropped."
  - "The settings reach only the hosts that use a pod template of the resource, and only the containers that it lists."
  - "A server or a Keeper without a data volume loses its data when its pod is replaced."

kinds:
  - {group: clickhouse.altinity.com, kind: ClickHouseInstallation, plural: clickhouseinstallations}
  - {group: clickhouse-keeper.altinity.com, kind: ClickHouseKeeperInstallation, plural: clickhousekeeperinstallations}

# The settings create no pod template: a new one could displace one from a ClickHouseInstallationTemplate, and its image.
pods:
  - match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
      containers: [clickhouse-log]
    kind: ClickHouseInstallation
    noSettingFor: "the container clickhouse-log, unless the pod template lists it with its image and command"
  - match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
    kind: ClickHouseInstallation
    onlyIf: spec.templates.podTemplates
    settings:
      spec.templates.podTemplates[].spec.securityContext: {runAsNonRoot: true, runAsUser: 101, runAsGroup: 101, fsGroup: 101, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.templates.podTemplates[].spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {clickhouse-keeper.altinity.com/app: chop, clickhouse-keeper.altinity.com/chk: "*"}
    kind: ClickHouseKeeperInstallation
    # Without a volume, user 101 could not create the data directory.
    onlyIf: spec.templates.volumeClaimTemplates
    settings:
      spec.templates.podTemplates[].spec.securityContext: {runAsNonRoot: true, runAsUser: 101, runAsGroup: 101, fsGroup: 101, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.templates.podTemplates[].spec.containers[].securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

# Each server and each Keeper has a StatefulSet of its own.
clusters:
  - match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
    labels: [clickhouse.altinity.com/chi]
  - match:
      labels: {clickhouse-keeper.altinity.com/app: chop, clickhouse-keeper.altinity.com/chk: "*"}
    labels: [clickhouse-keeper.altinity.com/chk]

# By default a pod has no volume there at all.
data:
  - match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
    directories: [/var/lib/clickhouse]
  - match:
      labels: {clickhouse-keeper.altinity.com/app: chop, clickhouse-keeper.altinity.com/chk: "*"}
    directories: [/var/lib/clickhouse-keeper]

rules:
  # The images start as root, and their entry points switch to 101. Sidecars share the server's files, and its user.
  - name: clickhouse-user
    match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
      images:
        - "*/clickhouse-server:*"
        - "*/clickhouse-server@*"
        - "*/clickhouse-server"
    defaults:
      pod:
        securityContext: {runAsUser: 101, runAsGroup: 101}
  # A pod with an fsGroup of its own keeps its change policy too.
  - name: clickhouse-volumes
    match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 101, fsGroupChangePolicy: OnRootMismatch}
  # User 101 cannot create the data directory, so a Keeper with no volume there gets an emptyDir.
  - name: clickhouse-keeper-user
    match:
      labels: {clickhouse-keeper.altinity.com/app: chop, clickhouse-keeper.altinity.com/chk: "*"}
      images:
        - "*clickhouse/clickhouse-keeper:*"
        - "*clickhouse/clickhouse-keeper@*"
        - "*clickhouse/clickhouse-keeper"
        - "*altinity/clickhouse-keeper:*"
        - "*altinity/clickhouse-keeper@*"
        - "*altinity/clickhouse-keeper"
    defaults:
      container:
        securityContext: {runAsUser: 101, runAsGroup: 101}
        writablePaths: [/var/lib/clickhouse-keeper]
  - name: clickhouse-keeper-volumes
    match:
      labels: {clickhouse-keeper.altinity.com/app: chop, clickhouse-keeper.altinity.com/chk: "*"}
      images:
        - "*clickhouse/clickhouse-keeper:*"
        - "*clickhouse/clickhouse-keeper@*"
        - "*clickhouse/clickhouse-keeper"
        - "*altinity/clickhouse-keeper:*"
        - "*altinity/clickhouse-keeper@*"
        - "*altinity/clickhouse-keeper"
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 101, fsGroupChangePolicy: OnRootMismatch}
