rules:
  - name: web
    defaults:
      pod:
        hostUsers: false
      container:
        writablePaths:
          - /run
          - {path: /app/www, copy: true, sizeLimit: 1Gi}
  - name: not-the-sidecar
    match: {containers: [sidecar]}
    skipFields: [writablePaths]
