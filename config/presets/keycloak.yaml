operator: Keycloak Operator
readFrom: keycloak/keycloak (0064e060fc, and single files of other commits)
caveats:
  - "An image built on the stock one keeps its user 1000, but needs a rule with assumeNonRoot."
  - "The only setting is under spec.unsupported, whose first container the operator takes for Keycloak whatever its name."
  - "The Jobs that import a realm or check an update copy the server's pod, so the same rule and setting cover them."
  - "A restart loses what is only in Keycloak's caches, which includes user sessions unless they are persistent or held by another replica."

kinds:
  - {group: k8s.keycloak.org, kind: Keycloak, plural: keycloaks}
  - {group: k8s.keycloak.org, kind: KeycloakRealmImport, plural: keycloakrealmimports}

pods:
  - match: {labels: {app.kubernetes.io/managed-by: keycloak-operator, app: [keycloak, keycloak-realm-import, keycloak-update-job]}}
    kind: Keycloak
    # Keycloak's container often has no name here, and [name=keycloak] would add a second one with no image.
    # So the first path makes the list only where there is none, and the second fills in its items.
    settings:
      spec.unsupported.podTemplate.spec.containers: [{name: keycloak}]
      spec.unsupported.podTemplate.spec.containers[].securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}

rules:
  # The image's USER is 1000.
  - name: keycloak-server
    match:
      labels: {app.kubernetes.io/managed-by: keycloak-operator}
      images: ["*keycloak/keycloak:*", "*keycloak/keycloak@*"]
    assumeNonRoot: true
