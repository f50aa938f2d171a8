apiVersion: v1
kind: ConfigMap
metadata:
  name: podmend-baseline
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
data:
  {{- dict "baseline.yaml" (include "podmend.baseline" . | trimSuffix "\n" | printf "%s\n") | toYaml | nindent 2 }}
