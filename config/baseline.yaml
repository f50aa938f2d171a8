# The built-in baseline. A user's file is laid over it.
version: 1
level: restricted
defaults:
  pod:
    securityContext:
      seccompProfile: {type: RuntimeDefault}
  container:
    securityContext:
      # Not on the pod, where late sidecars and debug containers would inherit it.
      runAsNonRoot: true
      allowPrivilegeEscalation: false
      capabilities: {drop: [ALL]}
    resources:
      # Placeholders that keep a pod out of the BestEffort class. Size real workloads with a rule.
      requests: {cpu: 10m, memory: 32Mi}
assumeNonRoot: false
resizeInPlace: false
rejectWorkloads: false
