operator: OpenTelemetry Operator
readFrom: open-telemetry/opentelemetry-operator 0.158.0 (be8944414)
caveats:
  - "An injected init container copies the application's securityContext to a root image, so without this preset a runAsNonRoot with no runAsUser stops the pod."
  - "The init containers for Apache and nginx get no UID, since they share files with the server; give the server's container a runAsUser, which they copy."
  - "An Instrumentation's initContainerSecurityContext needs an operator from after April 2026, and applies to every language, so for Apache and nginx it must name the server's UID."
  - "The Go agent is privileged and mounts a hostPath, so its pod cannot meet restricted or baseline."
  - "A collector that reads the node's logs or metrics through a hostPath cannot meet either level."

kinds:
  - {group: opentelemetry.io, kind: OpenTelemetryCollector, plural: opentelemetrycollectors}
  - {group: opentelemetry.io, kind: TargetAllocator, plural: targetallocators}
  - {group: opentelemetry.io, kind: OpAMPBridge, plural: opampbridges}
  - {group: opentelemetry.io, kind: Instrumentation, plural: instrumentations}
rewritesTemplates: true

pods:
  # A sidecar ignores spec.podSecurityContext, so everything is on the container.
  - match: {labels: {app.kubernetes.io/managed-by: opentelemetry-operator, app.kubernetes.io/component: opentelemetry-collector}}
    kind: OpenTelemetryCollector
    settings:
      spec.securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {sidecar.opentelemetry.io/injected: "*"}, containers: [otc-container]}
    kind: OpenTelemetryCollector
    settings:
      spec.securityContext:
        {runAsNonRoot: true, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {labels: {app.kubernetes.io/managed-by: opentelemetry-operator, app.kubernetes.io/component: opentelemetry-targetallocator}}
    kind: OpenTelemetryCollector
    settings:
      spec.targetAllocator.securityContext:
        {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
    onlyIf: spec.targetAllocator.enabled
  - match: {labels: {app.kubernetes.io/managed-by: opentelemetry-operator, app.kubernetes.io/component: opentelemetry-opamp-bridge}}
    kind: OpAMPBridge
    settings:
      spec.securityContext:
        {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {containers: [opentelemetry-auto-instrumentation], images: ["*autoinstrumentation-go:*", "*autoinstrumentation-go@*"]}
    noSettingFor: "the privileged Go agent and its hostPath"
  - match: {containers: ["opentelemetry-auto-instrumentation-*"]}
    kind: Instrumentation
    unless: [spec.nginx, spec.apacheHttpd]
    settings:
      spec.initContainerSecurityContext:
        {runAsNonRoot: true, runAsUser: 65532, allowPrivilegeEscalation: false, capabilities: {drop: [ALL]},
         seccompProfile: {type: RuntimeDefault}}
  - match: {containers: [otel-agent-attach-apache, otel-agent-attach-nginx, otel-agent-source-container-clone]}
    noSettingFor: "the user of the Apache or nginx container, whose securityContext these init containers copy"

rules:
  # These images' USER is 10001. The eBPF profiler's is root, so each distribution is named.
  - name: opentelemetry-collector
    match:
      containers: [otc-container]
      images:
        - "*opentelemetry-collector-releases/opentelemetry-collector:*"
        - "*opentelemetry-collector-releases/opentelemetry-collector@*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-contrib:*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-contrib@*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-k8s:*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-k8s@*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-otlp:*"
        - "*opentelemetry-collector-releases/opentelemetry-collector-otlp@*"
        - "*otel/opentelemetry-collector:*"
        - "*otel/opentelemetry-collector@*"
        - "*otel/opentelemetry-collector-contrib:*"
        - "*otel/opentelemetry-collector-contrib@*"
        - "*otel/opentelemetry-collector-k8s:*"
        - "*otel/opentelemetry-collector-k8s@*"
        - "*otel/opentelemetry-collector-otlp:*"
        - "*otel/opentelemetry-collector-otlp@*"
    assumeNonRoot: true
  # This is the images' own USER. It is named because allocator images from before October 2024 have none.
  - name: opentelemetry-helpers
    match:
      labels: {app.kubernetes.io/managed-by: opentelemetry-operator}
      images:
        - "*opentelemetry-operator/target-allocator:*"
        - "*opentelemetry-operator/target-allocator@*"
        - "*opentelemetry-operator/operator-opamp-bridge:*"
        - "*opentelemetry-operator/operator-opamp-bridge@*"
    defaults:
      container:
        securityContext: {runAsUser: 65532}
  # These run as root, but only copy world-readable files to an emptyDir.
  - name: opentelemetry-injectors
    match:
      containers: ["opentelemetry-auto-instrumentation*"]
      images:
        - "*opentelemetry-operator/autoinstrumentation-java:*"
        - "*opentelemetry-operator/autoinstrumentation-java@*"
        - "*opentelemetry-operator/autoinstrumentation-nodejs:*"
        - "*opentelemetry-operator/autoinstrumentation-nodejs@*"
        - "*opentelemetry-operator/autoinstrumentation-python:*"
        - "*opentelemetry-operator/autoinstrumentation-python@*"
        - "*opentelemetry-operator/autoinstrumentation-dotnet:*"
        - "*opentelemetry-operator/autoinstrumentation-dotnet@*"
    defaults:
      container:
        securityContext: {runAsUser: 65532}
