# What pod.yaml was mended from, under baseline.yaml. Never edit this file.
apiVersion: v1
kind: Pod
metadata:
  name: db-0
  namespace: db-1
  labels: {app: db, tier: gold, example.com/database: main}
  annotations:
    container.apparmor.security.beta.kubernetes.io/chown: runtime/default
  ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: db, uid: "1", controller: true}]
spec:
  initContainers:
  - {name: chown, image: example.com/db:1, securityContext: {runAsUser: 0}}
  containers:
  - name: db
    image: example.com/db:1
    securityContext: {runAsUser: 0, capabilities: {add: [CHOWN], drop: [NET_RAW]}}
    resources: {requests: {cpu: 1, memory: 4Gi}}
  - {name: exporter, image: example.com/exporter:1}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: main, namespace: db-1}
spec:
  podSpec:
    containers: [{name: db, resources: {requests: {cpu: 2}}}]
