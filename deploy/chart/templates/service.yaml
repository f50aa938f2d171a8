apiVersion: v1
kind: Service
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "podmend.selector" . | nindent 4 }}
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
