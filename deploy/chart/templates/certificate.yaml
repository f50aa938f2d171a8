{{- with .Values.certificates.certManagerIssuer -}}
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  {{- include "podmend.metadata" $ | nindent 2 }}
spec:
  secretName: podmend-cert-manager
  dnsNames: [podmend.{{ $.Release.Namespace }}.svc]
  issuerRef:
    {{- toYaml . | nindent 4 }}
{{- end }}
