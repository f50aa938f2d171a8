apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  {{- include "podmend.webhookMetadata" . | nindent 2 }}
webhooks:
{{- include "podmend.mutatingWebhooks" (dict "root" . "name" "pods.podmend.io" "path" "/mutate" "mode" "mend"
      "rules" (list "pods") "enforcedRules" (list "debug") "failurePolicy" .Values.failurePolicy) }}
{{- include "podmend.mutatingWebhooks" (dict "root" . "name" "dry-run.pods.podmend.io" "path" "/dry-run" "mode" "dry-run"
      "rules" (list "pods")) }}
{{- if include "podmend.mendsTemplates" . }}
{{- include "podmend.mutatingWebhooks" (dict "root" . "name" "templates.podmend.io" "path" "/templates" "mode" "mend"
      "rules" (list "templates")) }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "podmend.webhookMetadata" . | nindent 2 }}
webhooks:
{{- include "podmend.webhook" (dict "root" . "name" "workloads.podmend.io" "path" "/validate" "mode" "mend"
      "rules" (list "workloads")) }}
{{- include "podmend.webhook" (dict "root" . "name" "dry-run.workloads.podmend.io" "path" "/validate/dry-run" "mode" "dry-run"
      "rules" (list "workloads")) }}
