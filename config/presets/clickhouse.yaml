operator: Altinity ClickHouse Operator
readFrom: Altinity/clickhouse-operator (50e8d0490)
runAgainstImages: false
caveats:
  - "The image starts as root, so runAsNonRoot without a runAsUser stops the pod."
  - "Whether the server needs a capability was not checked; an image whose binary has a file capability does not start once all are dropped."
  - "Every container that names no user inherits 101, including your own and those that another webhook adds later; one that needs root or its image's user must set runAsUser."
  - "The first mount of an existing volume with the new fsGroup can change the group of every file, which delays the start on a large volume."
  - "ClickHouse Keeper pods are not matched."

pods:
  - match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
    switch: "set runAsUser, runAsGroup and fsGroup to 101 in spec.templates.podTemplates on the ClickHouseInstallation"

# No runAsNonRoot on the pod: a sidecar added later would inherit it even if it asks for user 0.
rules:
  - name: clickhouse-user
    match:
      labels: {clickhouse.altinity.com/app: chop, clickhouse.altinity.com/chi: "*"}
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
