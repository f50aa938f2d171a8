operator: Prometheus Operator
readFrom: prometheus-operator/prometheus-operator 0.93.0 (6adcebc50)
runAgainstImages: false
caveats:
  - "The user of both images is the name nobody (65534), so runAsNonRoot without a runAsUser stops the pod."
  - "Every container that names no user inherits 65534, including your own and those that another webhook adds later; one that needs root or its image's user must set runAsUser."
  - "The first mount of an existing volume with the new fsGroup can change the group of every file, which delays the start on a large volume."
  - "Alertmanager, ThanosRuler and PrometheusAgent pods are not matched."

pods:
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus}
    switch: "set runAsUser and fsGroup to 65534 in spec.securityContext on the Prometheus resource"

# No runAsNonRoot on the pod: a sidecar added later would inherit it even if it asks for user 0.
rules:
  - name: prometheus-user
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus}
    defaults:
      pod:
        securityContext: {runAsUser: 65534, runAsGroup: 65534}
  # A pod with an fsGroup of its own keeps its change policy too.
  - name: prometheus-volumes
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus}
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch}
