# podmend's built-in defaults as a MutatingAdmissionPolicy, for namespaces labelled peer=policy.
# It is a peer to time, not one to use: it keeps no record and makes no exception.
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicy
metadata: {name: defaults}
spec:
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
  variables:
  - name: unhardened
    expression: >-
      object.spec.?initContainers.orValue([]).transformList(n, c, !has(c.securityContext), "initContainers/" + string(n))
      + object.spec.containers.transformList(n, c, !has(c.securityContext), "containers/" + string(n))
  - name: unsized
    expression: >-
      object.spec.?initContainers.orValue([]).transformList(n, c, !has(c.resources.requests), "initContainers/" + string(n))
      + object.spec.containers.transformList(n, c, !has(c.resources.requests), "containers/" + string(n))
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        variables.unhardened.map(at, JSONPatch{op: "add", path: "/spec/" + at + "/securityContext", value: {
          "runAsNonRoot": dyn(true), "allowPrivilegeEscalation": dyn(false), "capabilities": dyn({"drop": ["ALL"]})}})
        + variables.unsized.map(at, JSONPatch{op: "add", path: "/spec/" + at + "/resources/requests", value: {
          "cpu": "10m", "memory": "32Mi"}})
        + ["RuntimeDefault"].filter(kind, !has(object.spec.securityContext.seccompProfile)).map(kind,
          JSONPatch{op: "add", path: "/spec/securityContext/seccompProfile", value: {"type": kind}})
---
apiVersion: admissionregistration.k8s.io/v1beta1
kind: MutatingAdmissionPolicyBinding
metadata: {name: defaults}
spec:
  policyName: defaults
  matchResources: {namespaceSelector: {matchLabels: {peer: policy}}}
