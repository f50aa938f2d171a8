{{- if .Values.alerts.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: podmend
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "podmend.labels" . | fromYaml) .Values.alerts.labels | toYaml | nindent 4 }}
spec:
  {{- .Files.Get "alert-rules.yaml" | fromYaml | toYaml | nindent 2 }}
{{- end }}
