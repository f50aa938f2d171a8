# A Prometheus rule file. The chart wraps it in a PrometheusRule when alerts.enabled is set.
groups:
  - name: podmend
    rules:
      - alert: PodmendDown
        expr: absent(podmend_baseline_valid)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No podmend replica is reporting metrics. While podmend is down, pods that need mending are refused where the restricted level is enforced, unless the standby policy mends them.
      - alert: PodmendAdmissionErrors
        expr: sum by (webhook) (increase(podmend_admissions_total{outcome="error"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: podmend failed to handle requests to {{ $labels.webhook }}. See its log.
      - alert: PodmendCertificateExpiring
        expr: min by (certificate) (podmend_certificate_expiry_timestamp_seconds) - time() < 7 * 86400
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: podmend's {{ $labels.certificate }} certificate expires within a week and has not been renewed.
      - alert: PodmendBaselineRejected
        expr: min(podmend_baseline_valid) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The edited baseline file is invalid, so podmend keeps using the last valid one. See the Events of the ConfigMap podmend-baseline.
      - alert: PodmendMissingPrerequisites
        expr: max(podmend_missing_prerequisites) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The baseline file needs an RBAC permission or a webhook that is not installed. podmend's log names it. Upgrade the Helm chart with that file to install it.
      - alert: PodmendNoLeader
        expr: max(podmend_leader) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No podmend replica holds the leader Lease, so running pods are not being checked.
      - alert: PodmendSourceUnreadable
        expr: max by (source, state) (podmend_source_state{state=~"forbidden|failing"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podmend cannot read the operator's resources for the source {{ $labels.source }} ({{ $labels.state }}), so new pods may lack their settings. See its log.
      - alert: PodmendStandbyNotReady
        expr: max by (state) (podmend_standby_state{state=~"too-large|failing"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: podmend's standby policy is missing or outdated ({{ $labels.state }}), so pods may not be mended while podmend is down. See the Events of the ConfigMap podmend-baseline.
      - alert: PodmendPodsBlocked
        # Accepted pods are left out. A namespace that has none has no series to subtract.
        expr: max by (namespace) ((podmend_pods{verdict="blocked"} - podmend_pods_accepted) or podmend_pods{verdict="blocked"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods in {{ $labels.namespace }} do not meet the Pod Security level and cannot be mended. Run podmend check on that namespace to see why.
      - alert: PodmendPodsNotStarting
        # A crashing container is up for a moment between crashes, and a StatefulSet deletes a rejected pod at once.
        expr: max by (namespace) (max_over_time(podmend_pods_not_starting[2m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Pods in {{ $labels.namespace }} that podmend mended do not start. See their StartFailed Events.
      - alert: PodmendEventsDropped
        expr: sum by (cause) (increase(podmend_events_dropped_total[10m])) > 0
        for: 15m
        labels: {severity: info}
        annotations:
          summary: podmend keeps dropping Events ({{ $labels.cause }}).
