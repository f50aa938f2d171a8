operator: Grafana Operator
readFrom: grafana/grafana-operator (60d3ebd2)
run: with 33085faa, from before version 5, on a control plane
caveats:
  - "The pod meets restricted by default, so a finding comes from spec.deployment, spec.disableDefaultSecurityContext or another webhook."
  - "The pod's only label is app, so a Grafana Deployment of your own with that label is matched too, and an operator's pod with another image is not."
  - "Grafana's database is in an emptyDir by default, so a rollout leaves the pod unless you give --delete-emptydir-data."

kinds:
  - {group: grafana.integreatly.org, kind: Grafana, plural: grafanas}
rewritesTemplates: true

pods:
  # Grafana's Helm chart sets app.kubernetes.io/name, and the operator does not.
  - match:
      labels: {app: "*"}
      exceptLabels: {app.kubernetes.io/name: "*"}
      ownerKinds: [ReplicaSet]
      images: ["*grafana/grafana:*", "*grafana/grafana@*"]
    passes: true
