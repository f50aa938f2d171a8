# Every key of format 1. Never edit this file: each later version must read it, and give it the same meaning.
version: 1
level: restricted
defaults:
  pod:
    securityContext:
      seccompProfile: {type: RuntimeDefault}
    labels: {example.com/hardened: "true"}
    annotations: {example.com/note: "two\nlines"}
  container:
    securityContext:
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    resources:
      requests: {cpu: 15m, memory: 48Mi}
presets: [mysql-operator]
assumeNonRoot: false
resizeInPlace: true
rejectWorkloads: true
rules:
  - name: every-match
    match:
      namespaces: [db-*]
      labels: {app: db, tier: [gold, "silver*"]}
      ownerKinds: [StatefulSet]
      containers: [db]
      images: ["*/db:*"]
      hasFsGroup: false
    defaults:
      pod:
        securityContext:
          runAsGroup: 27
          fsGroup: 27
          fsGroupChangePolicy: OnRootMismatch
          supplementalGroups: [4, 5]
          supplementalGroupsPolicy: Strict
          appArmorProfile: {type: RuntimeDefault}
          seLinuxOptions: {user: "", role: "", type: container_t, level: "s0:c1,c2"}
          seLinuxChangePolicy: Recursive
          sysctls: [{name: net.ipv4.tcp_keepalive_time, value: "60"}]
          windowsOptions: {runAsUserName: ContainerUser}
      container:
        resources:
          requests: {ephemeral-storage: 1Gi}
          limits: {memory: 2Gi, example.com/gpu: 1}
    override:
      container:
        securityContext:
          runAsUser: 27
          runAsGroup: 28
          privileged: false
          readOnlyRootFilesystem: true
          procMount: Default
          capabilities: {add: [NET_BIND_SERVICE]}
          seccompProfile: {type: Localhost, localhostProfile: profiles/db.json}
          appArmorProfile: {type: Localhost, localhostProfile: db}
          seLinuxOptions: {type: container_t}
          windowsOptions: {gmsaCredentialSpecName: db, gmsaCredentialSpec: "{}", hostProcess: false}
    templates: true
  - name: no-chown
    removeInitContainers: [chown]
  - name: trusted
    match: {containers: [exporter]}
    assumeNonRoot: true
    skipFields: [resources.requests.cpu]
  - name: windows
    match: {labels: {os: windows}}
    override:
      pod:
        securityContext: {runAsUser: 1, runAsNonRoot: true}
  - name: agents
    match: {ownerKinds: [DaemonSet]}
    skipPod: true
sources:
  - name: databases
    resource: databases.example.com
    podSpec: spec.podSpec
    match: {labels: {app: db}}
    nameLabel: example.com/database
