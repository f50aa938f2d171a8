{{- if .Values.networkPolicy.enabled -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "podmend.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    {{- range $port := list "webhook" "metrics" }}
    - ports: [{port: {{ $port }}, protocol: TCP}]
      {{- with get $.Values.networkPolicy (print $port "From") }}
      from:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- end }}
{{- end }}
