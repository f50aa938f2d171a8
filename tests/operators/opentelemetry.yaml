# open-telemetry/opentelemetry-operator be8944414.
# The collector has USER 10001:10001 (open-telemetry/opentelemetry-collector-releases ceccc19d). The allocator and the
# bridge have 65532:65532. The autoinstrumentation images have none, so they run as root.
apiVersion: v1
kind: Pod
metadata:
  name: main-collector-0
  labels:
    app.kubernetes.io/managed-by: opentelemetry-operator
    app.kubernetes.io/component: opentelemetry-collector
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: main-collector, uid: 00000000-0000-4000-8000-d00000000024, controller: true}
spec:
  containers:
    - name: otc-container
      image: open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:0.158.0
      volumeMounts:
        - {name: otc-internal, mountPath: /conf}
  volumes:
    - {name: otc-internal, configMap: {name: main-collector}}
---
apiVersion: v1
kind: Pod
metadata:
  name: main-targetallocator-6d5f7-a1b2c
  labels:
    app.kubernetes.io/managed-by: opentelemetry-operator
    app.kubernetes.io/component: opentelemetry-targetallocator
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: main-targetallocator-6d5f7, uid: 00000000-0000-4000-8000-d00000000025, controller: true}
spec:
  containers:
    - name: ta-container
      image: open-telemetry/opentelemetry-operator/target-allocator:0.158.0
      volumeMounts:
        - {name: ta-internal, mountPath: /conf}
  volumes:
    - {name: ta-internal, configMap: {name: main-targetallocator}}
---
apiVersion: v1
kind: Pod
metadata:
  name: main-opamp-bridge-7c8d9-d3e4f
  labels:
    app.kubernetes.io/managed-by: opentelemetry-operator
    app.kubernetes.io/component: opentelemetry-opamp-bridge
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: main-opamp-bridge-7c8d9, uid: 00000000-0000-4000-8000-d00000000026, controller: true}
spec:
  containers:
    - name: opamp-bridge-container
      image: open-telemetry/opentelemetry-operator/operator-opamp-bridge:0.158.0
---
apiVersion: v1
kind: Pod
metadata:
  name: shop-8d9f6-g5h6j
  labels:
    app: shop
    sidecar.opentelemetry.io/injected: default.side
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: shop-8d9f6, uid: 00000000-0000-4000-8000-d00000000027, controller: true}
spec:
  initContainers:
    - name: opentelemetry-auto-instrumentation-java
      image: open-telemetry/opentelemetry-operator/autoinstrumentation-java:2.30.0
      securityContext: {runAsNonRoot: true}
      volumeMounts:
        - {name: opentelemetry-auto-instrumentation-java, mountPath: /otel-auto-instrumentation-java-app}
  containers:
    - name: app
      image: example/shop:1
      securityContext: {runAsNonRoot: true}
      volumeMounts:
        - {name: opentelemetry-auto-instrumentation-java, mountPath: /otel-auto-instrumentation-java-app}
    - name: otc-container
      image: open-telemetry/opentelemetry-collector-releases/opentelemetry-collector:0.158.0
  volumes:
    - {name: opentelemetry-auto-instrumentation-java, emptyDir: {}}
---
apiVersion: v1
kind: Pod
metadata:
  name: cart-9f6d5-k7l8m
  labels:
    app: cart
  annotations: {test.podmend.io/obstacle: "the privileged Go agent"}
  ownerReferences:
    - {apiVersion: apps/v1, kind: ReplicaSet, name: cart-9f6d5, uid: 00000000-0000-4000-8000-d00000000028, controller: true}
spec:
  shareProcessNamespace: true
  containers:
    - name: app
      image: example/cart:1
      securityContext: {runAsUser: 1000}
    - name: opentelemetry-auto-instrumentation
      image: open-telemetry/opentelemetry-go-instrumentation/autoinstrumentation-go:v0.24.0
      securityContext: {runAsUser: 0, privileged: true}
      volumeMounts:
        - {name: kernel-debug, mountPath: /sys/kernel/debug}
  volumes:
    - {name: kernel-debug, hostPath: {path: /sys/kernel/debug}}
---
apiVersion: opentelemetry.io/v1beta1
kind: OpenTelemetryCollector
metadata: {name: main}
spec:
  mode: statefulset
  targetAllocator: {enabled: true}
  config:
    receivers: {prometheus: {config: {scrape_configs: [{job_name: self}]}}}
    exporters: {debug: {}}
    service: {pipelines: {metrics: {receivers: [prometheus], exporters: [debug]}}}
---
apiVersion: opentelemetry.io/v1alpha1
kind: OpAMPBridge
metadata: {name: main}
spec:
  endpoint: ws://opamp.example.com/v1/opamp
  capabilities: {ReportsStatus: true}
---
apiVersion: opentelemetry.io/v1alpha1
kind: Instrumentation
metadata: {name: main}
spec:
  exporter: {endpoint: "http://main-collector:4318"}
