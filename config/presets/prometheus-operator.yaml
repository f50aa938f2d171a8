operator: Prometheus Operator
readFrom: prometheus-operator/prometheus-operator 0.93.0 (6adcebc50)
run: with 0.87.1, Prometheus and Alertmanager on a node
caveats:
  - "A pod whose server has a stock image gets that image's user, which each container without a user of its own inherits; one that needs root must set runAsUser."
  - "The distroless Prometheus image is known by its tag and gets user 65532; if you name it by digest alone, it gets 65534 unless you set spec.securityContext."
  - "Without spec.storage the data is in an emptyDir, and replacing the pod loses its metrics or silences."

kinds:
  - {group: monitoring.coreos.com, kind: Prometheus, plural: prometheuses}
  - {group: monitoring.coreos.com, kind: PrometheusAgent, plural: prometheusagents}
  - {group: monitoring.coreos.com, kind: Alertmanager, plural: alertmanagers}
  - {group: monitoring.coreos.com, kind: ThanosRuler, plural: thanosrulers}

# The operator already drops capabilities and forbids privilege escalation in each of its containers.
pods:
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus}
      images: ["*prometheus/prometheus:*distroless*", "*prom/prometheus:*distroless*"]
    kind: Prometheus
    onlyIfMatches: {spec.image: ["*:*distroless*"], spec.version: ["*distroless*"]}
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus}
    kind: Prometheus
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus-agent}
      images: ["*prometheus/prometheus:*distroless*", "*prom/prometheus:*distroless*"]
    kind: PrometheusAgent
    onlyIfMatches: {spec.image: ["*:*distroless*"], spec.version: ["*distroless*"]}
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 65532, fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: prometheus-agent}
    kind: PrometheusAgent
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: alertmanager}
    kind: Alertmanager
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 65534, fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
  - match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: thanos-ruler}
    kind: ThanosRuler
    settings:
      spec.securityContext: {runAsNonRoot: true, runAsUser: 1001, fsGroup: 1001, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}

rules:
  # These images name their user, nobody, and the kubelet accepts only a number under runAsNonRoot.
  # The user is the whole pod's, since a Thanos sidecar makes hard links to the server's files.
  - name: prometheus-user
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: [prometheus, prometheus-agent, alertmanager]}
      images:
        - "*prometheus/prometheus:*"
        - "*prometheus/prometheus@*"
        - "*prom/prometheus:*"
        - "*prom/prometheus@*"
        - "*prometheus/alertmanager:*"
        - "*prometheus/alertmanager@*"
        - "*prom/alertmanager:*"
        - "*prom/alertmanager@*"
      exceptImages: ["*:*distroless*"]
    defaults:
      pod:
        securityContext: {runAsUser: 65534, runAsGroup: 65534}
  - name: prometheus-operator-distroless-user
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: [prometheus, prometheus-agent]}
      images: ["*prometheus/prometheus:*distroless*", "*prom/prometheus:*distroless*"]
    defaults:
      pod:
        securityContext: {runAsUser: 65532, runAsGroup: 65532}
  # The image's user is 1001 from Thanos 0.32, and root before that.
  - name: prometheus-operator-ruler-user
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: thanos-ruler}
      images:
        - "*thanos/thanos:*"
        - "*thanos/thanos@*"
        - "*thanosio/thanos:*"
        - "*thanosio/thanos@*"
    defaults:
      pod:
        securityContext: {runAsUser: 1001, runAsGroup: 1001}
  # A pod with an fsGroup of its own keeps its change policy too.
  - name: prometheus-volumes
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: [prometheus, prometheus-agent, alertmanager]}
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 65534, fsGroupChangePolicy: OnRootMismatch}
  # With a different group, the kubelet makes files that user 65534 wrote earlier writable for 65532.
  - name: prometheus-operator-distroless-volumes
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: [prometheus, prometheus-agent]}
      images: ["*prometheus/prometheus:*distroless*", "*prom/prometheus:*distroless*"]
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 65532, fsGroupChangePolicy: OnRootMismatch}
  - name: prometheus-operator-ruler-volumes
    match:
      labels: {app.kubernetes.io/managed-by: prometheus-operator, app.kubernetes.io/name: thanos-ruler}
      hasFsGroup: false
    defaults:
      pod:
        securityContext: {fsGroup: 1001, fsGroupChangePolicy: OnRootMismatch}
