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
{{- /* It stays when the last `templates: true` rule goes, and is called only when a mended template changes. */}}
{{- $mendedTemplateChanges := print
      "[[object, oldObject].map(o, (has(o.spec.jobTemplate) ? o.spec.jobTemplate : o).spec.template)]"
      ".exists(t, t[0] != t[1] && 'podmend.io/injected' in t[0].?metadata.?annotations.orValue({}))" }}
{{- include "podmend.webhook" (dict "root" . "name" "undo.podmend.io" "path" "/templates/undo" "mode" "mend"
      "rules" (list "undo") "condition" (dict "name" "mended-template-changes" "expression" $mendedTemplateChanges)) }}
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
