operator: MinIO Operator
readFrom: minio/operator 7.1.1 (0ee2c254)
caveats:
  - "This preset changes nothing: the pods already have user 1000, and the built-in defaults take them to restricted."
  - "A pool whose securityContext asks for user 0 stays blocked, and its files may be unreadable to any other user."

otherImages: ["*minio/minio:*", "*minio/kes:*", "*minio/operator-sidecar:*"]

kinds:
  - {group: minio.min.io, kind: Tenant, plural: tenants}
rewritesTemplates: true

# Each securityContext replaces the operator's default as a whole. The one for the containers names no user, so that they
# inherit the pod's, which may be one that you chose.
pods:
  - match:
      labels: {v1.min.io/tenant: "*", v1.min.io/pool: "*"}
    kind: Tenant
    settings:
      spec.pools[].securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.pools[].containerSecurityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
  - match:
      labels: {v1.min.io/kes: "*"}
    kind: Tenant
    onlyIf: spec.kes
    settings:
      spec.kes.securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      spec.kes.containerSecurityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

clusters:
  - match:
      labels: {v1.min.io/tenant: "*", v1.min.io/pool: "*"}
    labels: [v1.min.io/tenant]
    readyDoesNotShow: "that its drives are back, as `mc admin info` does"
