{{- define "podmend.selector" -}}
app.kubernetes.io/name: podmend
{{- end }}

{{- define "podmend.labels" -}}
{{ include "podmend.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{/* The metadata of a namespaced object called podmend. */}}
{{- define "podmend.metadata" -}}
name: podmend
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "podmend.labels" . | nindent 2 }}
{{- end }}
