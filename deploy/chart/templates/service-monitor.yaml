{{- if .Values.serviceMonitor.enabled -}}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: podmend
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- merge (include "podmend.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "podmend.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ .Values.serviceMonitor.interval }}
      # Keeps the `namespace` label of podmend_pods, which would become exported_namespace.
      honorLabels: true
{{- end }}
