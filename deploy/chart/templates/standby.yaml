{{- if include "podmend.standby" . -}}
# podmend makes this ClusterRole the owner of its standby policy, so the policy goes when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podmend-standby
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    resourceNames: [podmend-standby]
    verbs: [get, create, patch, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [podmend-standby]
    verbs: [get]
  # The API server lets only a user who may read a policy's parameters write that policy.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podmend-standby
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podmend-standby}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
