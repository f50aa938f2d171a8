# A pod with every annotation of format 1. Never edit this file.
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: db-1
  labels:
    app: db
    tier: gold
    example.com/database: main
    example.com/hardened: "true"
  annotations:
    podmend.io/unreconciled: "containers[db].resources.limits.memory: not set to 2Gi (rule every-match): the request of 4Gi would be above the limit of 2Gi"
    example.com/note: |-
      two
      lines
    podmend.io/would-inject: "securityContext.seccompProfile.type=RuntimeDefault (defaults)"
    podmend.io/ignore: "false"
    podmend.io/skip: "false"
    podmend.io/config-hash: 2fefd96d2920
    podmend.io/injected: |-
      metadata.annotations[container.apparmor.security.beta.kubernetes.io/chown] removed (rule no-chown, was runtime/default)
      securityContext.seccompProfile.type=RuntimeDefault (defaults)
      metadata.labels[example.com/hardened]=true (defaults)
      metadata.annotations[example.com/note]="two\nlines" (defaults)
      securityContext.runAsGroup=27 (rule every-match)
      securityContext.fsGroup=27 (rule every-match)
      securityContext.fsGroupChangePolicy=OnRootMismatch (rule every-match)
      securityContext.supplementalGroups=[4,5] (rule every-match)
      securityContext.supplementalGroupsPolicy=Strict (rule every-match)
      securityContext.appArmorProfile.type=RuntimeDefault (rule every-match)
      securityContext.seLinuxOptions.user="" (rule every-match)
      securityContext.seLinuxOptions.role="" (rule every-match)
      securityContext.seLinuxOptions.type=container_t (rule every-match)
      securityContext.seLinuxOptions.level="s0:c1,c2" (rule every-match)
      securityContext.seLinuxChangePolicy=Recursive (rule every-match)
      securityContext.sysctls=[{"name":"net.ipv4.tcp_keepalive_time","value":"60"}] (rule every-match)
      securityContext.windowsOptions.runAsUserName=ContainerUser (rule every-match)
      containers[db].securityContext.runAsUser=27 (rule every-match, was 0)
      containers[db].securityContext.runAsGroup=28 (rule every-match)
      containers[db].securityContext.privileged=false (rule every-match)
      containers[db].securityContext.readOnlyRootFilesystem=true (rule every-match)
      containers[db].securityContext.procMount=Default (rule every-match)
      containers[db].securityContext.seccompProfile.type=Localhost (rule every-match)
      containers[db].securityContext.seccompProfile.localhostProfile=profiles/db.json (rule every-match)
      containers[db].securityContext.appArmorProfile.type=Localhost (rule every-match)
      containers[db].securityContext.appArmorProfile.localhostProfile=db (rule every-match)
      containers[db].securityContext.seLinuxOptions.type=container_t (rule every-match)
      containers[db].securityContext.capabilities.add=[NET_BIND_SERVICE] (rule every-match, was [CHOWN])
      containers[db].securityContext.windowsOptions.gmsaCredentialSpecName=db (rule every-match)
      containers[db].securityContext.windowsOptions.gmsaCredentialSpec="{}" (rule every-match)
      containers[db].securityContext.windowsOptions.hostProcess=false (rule every-match)
      containers[db].securityContext.runAsNonRoot=true (defaults)
      containers[db].securityContext.allowPrivilegeEscalation=false (defaults)
      containers[db].securityContext.capabilities.drop=[NET_RAW,ALL] (defaults, was [NET_RAW])
      containers[db].resources.requests.cpu=2 (source databases, was 1)
      containers[db].resources.requests.ephemeral-storage=1Gi (rule every-match)
      containers[db].resources.limits.example.com/gpu=1 (rule every-match)
      containers[exporter].securityContext.runAsNonRoot=true (defaults, assumed non-root)
      containers[exporter].securityContext.allowPrivilegeEscalation=false (defaults)
      containers[exporter].securityContext.capabilities.drop=[ALL] (defaults)
      containers[exporter].resources.requests.memory=48Mi (defaults, in template)
      initContainers[chown] removed (rule no-chown)
  ownerReferences:
  - apiVersion: apps/v1
    kind: StatefulSet
    name: db
    uid: "1"
    controller: true
spec:
  initContainers: []
  containers:
  - name: db
    image: example.com/db:1
    securityContext:
      runAsUser: 27
      capabilities:
        add:
        - NET_BIND_SERVICE
        drop:
        - NET_RAW
        - ALL
      runAsGroup: 28
      privileged: false
      readOnlyRootFilesystem: true
      procMount: Default
      seccompProfile:
        type: Localhost
        localhostProfile: profiles/db.json
      appArmorProfile:
        type: Localhost
        localhostProfile: db
      seLinuxOptions:
        type: container_t
      windowsOptions:
        gmsaCredentialSpecName: db
        gmsaCredentialSpec: "{}"
        hostProcess: false
      runAsNonRoot: true
      allowPrivilegeEscalation: false
    resources:
      requests:
        cpu: "2"
        memory: 4Gi
        ephemeral-storage: 1Gi
      limits:
        example.com/gpu: "1"
  - name: exporter
    image: example.com/exporter:1
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities:
        drop:
        - ALL
    resources:
      requests:
        memory: 48Mi
  securityContext:
    seccompProfile:
      type: RuntimeDefault
    runAsGroup: 27
    fsGroup: 27
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups:
    - 4
    - 5
    supplementalGroupsPolicy: Strict
    appArmorProfile:
      type: RuntimeDefault
    seLinuxOptions:
      user: ""
      role: ""
      type: container_t
      level: s0:c1,c2
    seLinuxChangePolicy: Recursive
    sysctls:
    - name: net.ipv4.tcp_keepalive_time
      value: "60"
    windowsOptions:
      runAsUserName: ContainerUser
