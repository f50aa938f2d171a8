# The baseline file, as a map or as YAML text (--set-file baseline=baseline.yaml). podmend merges it with
# the built-in one. The chart derives podmend's RBAC permissions and webhook entries from it.
baseline: null

# What the API server does with a new pod when podmend does not answer, in a namespace labelled
# podmend.io/mode=mend: Ignore passes it on unmended, Fail refuses it.
failurePolicy: Ignore

# Keep a MutatingAdmissionPolicy that mends pods while no replica is ready: true, false or auto.
# auto is true unless failurePolicy is Fail. On a cluster without that API it does nothing.
standby: auto

# Set this where the API server enforces `restricted` on namespaces that have no `enforce` label.
enforcedByDefault: false

# Leaves the user and the group to OpenShift. `helm install` detects OpenShift by itself; `helm template` cannot.
openShift: false

image:
  registry: ""
  repository: podmend
  tag: "" # the chart's appVersion if empty
  digest: "" # used in place of the tag
  pullPolicy: IfNotPresent
imagePullSecrets: [] # - name: my-secret

replicas: 2
resources:
  requests: {cpu: 50m, memory: 64Mi}
priorityClassName: "" # if empty, the chart makes the class `podmend`
nodeSelector:
  kubernetes.io/os: linux
tolerations: []
affinity: {}
podLabels: {}
podAnnotations: {}

log:
  level: info # a RUST_LOG filter
  format: json # or text

# How long a stopping replica keeps serving, while its endpoint is withdrawn.
shutdownDelaySeconds: 5
# How often the Event of a finding that still holds is renewed.
eventRenewal: 30m

certificates:
  # For the certificates that podmend makes. Each is renewed at two thirds of its life.
  caValidity: 5y
  validity: 1y
  # Name an issuer to use cert-manager instead: {kind: ClusterIssuer, name: my-ca}
  certManagerIssuer: {}

# These two need the Prometheus Operator's CRDs.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
alerts:
  enabled: false
  labels: {}

# Limits traffic into podmend's pods to their two ports. An empty list of peers allows any sender.
networkPolicy:
  enabled: false
  webhookFrom: []
  metricsFrom: []
