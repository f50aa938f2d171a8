{{- $ownCertificates := not .Values.certificates.certManagerIssuer -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podmend
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [pods, namespaces, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  # The selector of a custom resource that an autoscaler scales.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [podmend]
    verbs: [get{{ if $ownCertificates }}, patch{{ end }}]
  {{- with include "podmend.baselineRights" . | trim }}
  {{- nindent 2 . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podmend
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podmend}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: {{ .Release.Namespace | quote }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
rules:
  # `create` can be held to a name because podmend creates by server-side apply.
  {{- if $ownCertificates }}
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [podmend-tls]
    verbs: [get, create, patch, update]
  {{- end }}
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podmend]
    verbs: [get, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-last-good]
    verbs: [get, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-observed]
    verbs: [get, list, watch, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-baseline]
    verbs: [get]
  # For dry runs that show which RuntimeClasses Pod Security Admission exempts. A PodTemplate starts no pod.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podmend}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: {{ .Release.Namespace | quote }}}
