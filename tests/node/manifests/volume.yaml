# A local volume and its claim. The capital words are to be replaced.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: NAMESPACE-CLAIM
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/volumes/NAMESPACE-CLAIM}
  claimRef:
    namespace: NAMESPACE
    name: CLAIM
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: CLAIM
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
