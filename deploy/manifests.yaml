# Made from the chart by render.sh. Do not edit.
---
# Source: podmend/templates/priority-class.yaml
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: podmend
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
description: podmend must be scheduled before the pods that it admits.
value: 1000000000 # the highest that is not reserved for the system
---
# Source: podmend/templates/disruption-budget.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: podmend
---
# Source: podmend/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
---
# Source: podmend/templates/baseline.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: podmend-baseline
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
data:
  baseline.yaml: |
    version: 1
---
# Source: podmend/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podmend
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods, namespaces, replicationcontrollers]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [limitranges, resourcequotas]
    verbs: [list, watch]
  - apiGroups: [autoscaling]
    resources: [horizontalpodautoscalers]
    verbs: [list, watch]
  # The selector of a custom resource that an autoscaler scales.
  - apiGroups: ["*"]
    resources: ["*/scale"]
    verbs: [get]
  - apiGroups: [node.k8s.io]
    resources: [runtimeclasses]
    verbs: [list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets, daemonsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs, cronjobs]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [get, create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
    resourceNames: [podmend]
    verbs: [get, patch]
---
# Source: podmend/templates/standby.yaml
# podmend makes this ClusterRole the owner of its standby policy, so the policy goes when it does.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: podmend-standby
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingadmissionpolicies, mutatingadmissionpolicybindings]
    resourceNames: [podmend-standby]
    verbs: [get, create, patch, update, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [podmend-standby]
    verbs: [get]
  # The API server lets only a user who may read a policy's parameters write that policy.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [get, list]
---
# Source: podmend/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podmend
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podmend}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: "podmend-system"}
---
# Source: podmend/templates/standby.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: podmend-standby
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: podmend-standby}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: "podmend-system"}
---
# Source: podmend/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
rules:
  # `create` can be held to a name because podmend creates by server-side apply.
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [podmend-tls]
    verbs: [get, create, patch, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [podmend]
    verbs: [get, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-last-good]
    verbs: [get, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-observed]
    verbs: [get, list, watch, create, patch, update]
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [podmend-baseline]
    verbs: [get]
  # For dry runs that show which RuntimeClasses Pod Security Admission exempts. A PodTemplate starts no pod.
  - apiGroups: [""]
    resources: [podtemplates]
    verbs: [create]
---
# Source: podmend/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: podmend}
subjects:
  - {kind: ServiceAccount, name: podmend, namespace: "podmend-system"}
---
# Source: podmend/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: podmend
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: podmend/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: podmend
  namespace: "podmend-system"
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: podmend
  template:
    metadata:
      labels:
        app.kubernetes.io/name: podmend
        app.kubernetes.io/version: 0.1.0
    spec:
      serviceAccountName: podmend
      priorityClassName: podmend
      # Service links would put PODMEND_* variables in podmend's own environment.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: podmend
      nodeSelector:
        kubernetes.io/os: linux
      containers:
        - name: podmend
          image: "podmend:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --config=/etc/podmend/baseline/baseline.yaml
            - --namespace=$(POD_NAMESPACE)
            - --service=podmend
            - --listen=0.0.0.0:8443
            - --metrics-listen=0.0.0.0:8080
            - --log-format=json
            - --shutdown-delay=5s
            - --event-renewal=30m
            - --ca-validity=5y
            - --cert-validity=1y
            - --standby=podmend
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: RUST_LOG
              value: "info"
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A folder, since the kubelet never updates a subPath.
            - {name: baseline, mountPath: /etc/podmend/baseline, readOnly: true}
      volumes:
        - name: baseline
          configMap: {name: podmend-baseline}
---
# Source: podmend/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: podmend
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
  annotations:
    podmend.io/namespace: "podmend-system"
    # Otherwise AKS rewrites the selectors, and the next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
- name: pods.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /mutate
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [mend]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
      - {key: pod-security.kubernetes.io/enforce, operator: In, values: [restricted]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
      scope: Namespaced
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [pods/ephemeralcontainers]
      scope: Namespaced
- name: unenforced.pods.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /mutate/unenforced
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [mend]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
      - {key: pod-security.kubernetes.io/enforce, operator: NotIn, values: [restricted]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
      scope: Namespaced
- name: dry-run.pods.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /dry-run
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [dry-run]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
      - {key: pod-security.kubernetes.io/enforce, operator: In, values: [restricted]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
      scope: Namespaced
- name: unenforced.dry-run.pods.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /dry-run/unenforced
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [dry-run]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
      - {key: pod-security.kubernetes.io/enforce, operator: NotIn, values: [restricted]}
  rules:
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [pods]
      scope: Namespaced
- name: undo.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  reinvocationPolicy: IfNeeded
  matchConditions:
    - {"expression":"[[object, oldObject].map(o, (has(o.spec.jobTemplate) ? o.spec.jobTemplate : o).spec.template)].exists(t, t[0] != t[1] \u0026\u0026 'podmend.io/injected' in t[0].?metadata.?annotations.orValue({}))","name":"mended-template-changes"}
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /templates/undo
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [mend]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
  rules:
    - apiGroups: ["apps"]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [deployments, statefulsets, daemonsets, replicasets]
      scope: Namespaced
    - apiGroups: ["batch"]
      apiVersions: [v1]
      operations: [UPDATE]
      resources: [cronjobs]
      scope: Namespaced
---
# Source: podmend/templates/webhooks.yaml
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: podmend
  labels:
    app.kubernetes.io/name: podmend
    app.kubernetes.io/version: "0.1.0"
  annotations:
    podmend.io/namespace: "podmend-system"
    # Otherwise AKS rewrites the selectors, and the next upgrade conflicts with it.
    admissions.enforcer/disabled: "true"
webhooks:
- name: workloads.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /validate
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [mend]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
  rules:
    - apiGroups: ["apps"]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments, statefulsets, daemonsets]
      scope: Namespaced
    - apiGroups: ["batch"]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [jobs, cronjobs]
      scope: Namespaced
- name: dry-run.workloads.podmend.io
  admissionReviewVersions: [v1]
  sideEffects: NoneOnDryRun
  timeoutSeconds: 5
  failurePolicy: Ignore
  clientConfig:
    service:
      name: podmend
      namespace: "podmend-system"
      port: 443
      path: /validate/dry-run
  namespaceSelector:
    matchExpressions:
      - {key: podmend.io/mode, operator: In, values: [dry-run]}
      - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, "podmend-system"]}
  rules:
    - apiGroups: ["apps"]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [deployments, statefulsets, daemonsets]
      scope: Namespaced
    - apiGroups: ["batch"]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [jobs, cronjobs]
      scope: Namespaced
