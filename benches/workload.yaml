# A Deployment of the size and shape that Helm charts give. NUMBER is replaced in each copy.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: service-NUMBER
  namespace: team-NUMBER
  labels:
    app.kubernetes.io/name: service-NUMBER
    app.kubernetes.io/instance: production
    app.kubernetes.io/version: "1.4.2"
    app.kubernetes.io/managed-by: Helm
    helm.sh/chart: service-2.7.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: service-NUMBER
      app.kubernetes.io/instance: production
  template:
    metadata:
      labels:
        app.kubernetes.io/name: service-NUMBER
        app.kubernetes.io/instance: production
      annotations:
        checksum/config: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
    spec:
      serviceAccountName: service-NUMBER
      containers:
        - name: app
          image: registry.example.com/platform/service-NUMBER:1.4.2
          args:
            - --config=/etc/service/config.yaml
            - --log-level=info
          env:
            - name: DATABASE_HOST
              value: database.team-NUMBER.svc
            - name: DATABASE_PASSWORD
              valueFrom:
                secretKeyRef:
                  name: database
                  key: password
          ports:
            - name: http
              containerPort: 8080
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          volumeMounts:
            - name: config
              mountPath: /etc/service
        - name: metrics
          image: registry.example.com/platform/exporter:0.9.1
          securityContext:
            runAsUser: 65534
          resources:
            requests:
              cpu: 10m
              memory: 32Mi
      volumes:
        - name: config
          configMap:
            name: service-NUMBER
