# What `kyverno apply` is timed with: the `restricted` level, as one rule.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: restricted}
spec:
  rules:
    - name: restricted
      match:
        any: [{resources: {kinds: [Pod]}}]
      validate:
        failureAction: Enforce
        podSecurity: {level: restricted, version: latest}
