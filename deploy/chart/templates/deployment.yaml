{{- $certManager := .Values.certificates.certManagerIssuer -}}
{{- $image := list (trimSuffix "/" .Values.image.registry) .Values.image.repository | compact | join "/" -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "podmend.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      {{- include "podmend.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "podmend.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: podmend
      priorityClassName: {{ .Values.priorityClassName | default "podmend" }}
      # Service links would put PODMEND_* variables in podmend's own environment.
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ add .Values.shutdownDelaySeconds 30 }}
      securityContext:
        runAsNonRoot: true
        {{- /* OpenShift gives each namespace its own range of IDs, and refuses any other. */}}
        {{- if not (or .Values.openShift (.Capabilities.APIVersions.Has "security.openshift.io/v1")) }}
        runAsUser: 65532
        runAsGroup: 65532
        {{- end }}
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "podmend.selector" . | nindent 14 }}
      {{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      containers:
        - name: podmend
          {{- if .Values.image.digest }}
          image: {{ printf "%s@%s" $image .Values.image.digest | quote }}
          {{- else }}
          image: {{ printf "%s:%s" $image (.Values.image.tag | default .Chart.AppVersion) | quote }}
          {{- end }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/podmend/baseline/baseline.yaml
            - --namespace=$(POD_NAMESPACE)
            - --service=podmend
            - --listen=0.0.0.0:8443
            - --metrics-listen=0.0.0.0:8080
            - --log-format={{ .Values.log.format }}
            - --shutdown-delay={{ .Values.shutdownDelaySeconds }}s
            - --event-renewal={{ .Values.eventRenewal }}
            {{- if $certManager }}
            - --tls-cert=/etc/podmend/tls/tls.crt
            - --tls-key=/etc/podmend/tls/tls.key
            {{- else }}
            - --ca-validity={{ .Values.certificates.caValidity }}
            - --cert-validity={{ .Values.certificates.validity }}
            {{- end }}
            {{- if include "podmend.standby" . }}
            - --standby=podmend
            {{- end }}
            {{- if .Values.enforcedByDefault }}
            - --enforced-by-default
            {{- end }}
          env:
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: RUST_LOG
              value: {{ .Values.log.level | quote }}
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
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # A folder, since the kubelet never updates a subPath.
            - {name: baseline, mountPath: /etc/podmend/baseline, readOnly: true}
            {{- if $certManager }}
            - {name: tls, mountPath: /etc/podmend/tls, readOnly: true}
            {{- end }}
      volumes:
        - name: baseline
          configMap: {name: podmend-baseline}
        {{- if $certManager }}
        - name: tls
          secret: {secretName: podmend-cert-manager}
        {{- end }}
