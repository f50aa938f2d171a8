# For checks/overlap.sh: PostgreSQL that goes on taking writes for a while after it is told to stop.
apiVersion: apps/v1
kind: Deployment
metadata: {name: pg}
spec:
  strategy: {type: STRATEGY}
  selector:
    matchLabels: &labels {app: pg}
  template:
    metadata: {labels: *labels}
    spec:
      containers:
        - name: main
          image: localhost:5000/database:15
          lifecycle: {preStop: {exec: {command: [sh, -c, "sleep 8; kill -INT 1"]}}}
          readinessProbe: {exec: {command: [psql, -U, postgres, -c, SELECT 1]}, periodSeconds: 2, timeoutSeconds: 5}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: pg}}]
