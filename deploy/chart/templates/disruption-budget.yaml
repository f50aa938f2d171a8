apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "podmend.selector" . | nindent 6 }}
