rules:
  - name: provisioned
    match:
      images: ["postgres:*"]
      exceptImages: ["*alpine*"]
    defaults: {container: {securityContext: {runAsUser: 999}}}
    accept: {findings: [new-volume], reason: "the provisioner gives each volume to UID 999"}
