{{- if not .Values.priorityClassName -}}
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: podmend
  labels:
    {{- include "podmend.labels" . | nindent 4 }}
description: podmend must be scheduled before the pods that it admits.
value: 1000000000 # the highest that is not reserved for the system
{{- end }}
