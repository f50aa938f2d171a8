{{- define "podmend.webhookMetadata" -}}
name: podmend
labels:
  {{- include "podmend.labels" . | nindent 2 }}
annotations:
  podmend.io/namespace: {{ .Release.Namespace | quote }}
  # Otherwise AKS rewrites the selectors, and the next upgrade conflicts with it.
  admissions.enforcer/disabled: "true"
  {{- if .Values.certificates.certManagerIssuer }}
  cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/podmend
  {{- end }}
{{- end }}

{{/*
One webhook entry. It has no caBundle: podmend or cert-manager writes that.
  root, name, path, mode
  rules          keys of podmend.webhookRules
  enforce        operators on the namespace's `enforce` label
  condition      a match condition. A mutating entry has this or `enforce`
  failurePolicy  Ignore if left out
*/}}
{{- define "podmend.webhook" }}
- name: {{ .name }}
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: {{ .failurePolicy | default "Ignore" }}
  {{- if or .enforce .condition }}
  reinvocationPolicy: IfNeeded
  {{- end }}
  {{- with .condition }}
  matchConditions:
    - {{ toJson . }}
  {{- end }}
  clientConfig:
    service:
      name: podmend
      namespace: {{ .root.Release.Namespace | quote }}
      port: 443
      path: {{ .path }}
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [{{ .mode }}]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ .root.Release.Namespace | quote }}]}
      {{- range .enforce }}
      - {key: pod-security.kubernetes.io/enforce, operator: {{ . }}{{ if hasSuffix "In" . }}, values: [restricted]{{ end }}}
      {{- end }}
  rules:
    {{- $rules := include "podmend.webhookRules" . | fromYaml }}
    {{- range .rules }}
    {{- range get $rules . }}
    - apiGroups: [{{ quote .group }}]
      apiVersions: [v1]
      operations: [{{ join ", " .operations }}]
      resources: [{{ join ", " .resources }}]
      scope: Namespaced
    {{- end }}
    {{- end }}
{{- end }}

{{/*
The entries of one mutating job: for namespaces that enforce `restricted` and for those that do not.
The API server chooses between them, so podmend never acts on a stale label. It takes the arguments
of podmend.webhook, and enforcedRules, which only the enforced entries get.
*/}}
{{- define "podmend.mutatingWebhooks" }}
{{- $rules := concat .rules (.enforcedRules | default list) }}
{{- $unenforced := list "NotIn" }}
{{- include "podmend.webhook" (merge (dict "rules" $rules "enforce" (list "In")) .) }}
{{- if .root.Values.enforcedByDefault }}
{{- $unenforced = append $unenforced "Exists" }}
{{- include "podmend.webhook" (merge (dict "name" (print "by-default." .name) "rules" $rules "enforce" (list "DoesNotExist")) .) }}
{{- end }}
{{- include "podmend.webhook" (merge (dict "name" (print "unenforced." .name) "path" (print .path "/unenforced") "enforce" $unenforced) .) }}
{{- end }}

{{- define "podmend.webhookRules" -}}
pods:
  - {group: "", operations: [CREATE], resources: [pods]}
debug:
  - {group: "", operations: [UPDATE], resources: [pods/ephemeralcontainers]}
templates:
  - {group: apps, operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets, replicasets]}
  - {group: batch, operations: [CREATE, UPDATE], resources: [cronjobs]}
  # A Job's template cannot change.
  - {group: batch, operations: [CREATE], resources: [jobs]}
undo:
  - {group: apps, operations: [UPDATE], resources: [deployments, statefulsets, daemonsets, replicasets]}
  - {group: batch, operations: [UPDATE], resources: [cronjobs]}
workloads:
  - {group: apps, operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets]}
  - {group: batch, operations: [CREATE, UPDATE], resources: [jobs, cronjobs]}
{{- end }}

{{/* Not empty if podmend keeps a standby policy. With Fail, the webhook would refuse the pods that the policy has mended. */}}
{{- define "podmend.standby" -}}
{{- $standby := toString .Values.standby -}}
{{- if eq .Values.failurePolicy "Fail" -}}
{{- if eq $standby "true" }}{{ fail "standby=true cannot work with failurePolicy=Fail, which refuses every pod while podmend is down" }}{{ end -}}
{{- else if ne $standby "false" -}}
true
{{- end -}}
{{- end }}
