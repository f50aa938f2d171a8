# A cluster with the labels, the securityContext and the budget that Zalando's operator gives it, and like it no
# readiness probe.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: patroni}
rules: [{apiGroups: [""], resources: [configmaps, pods], verbs: [create, get, list, patch, update, watch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: patroni}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: patroni}
subjects: [{kind: ServiceAccount, name: default}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: postgres-orders-pdb}
spec:
  minAvailable: 1
  selector: {matchLabels: {application: spilo, cluster-name: orders, spilo-role: master}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: orders}
spec:
  replicas: 1
  serviceName: orders
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {application: spilo, cluster-name: orders}}
  volumeClaimTemplates:
    - metadata: {name: pgdata}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
  template:
    metadata: {labels: {application: spilo, cluster-name: orders, team: acid}}
    spec:
      terminationGracePeriodSeconds: 300
      securityContext: {}
      containers:
        - name: postgres
          image: localhost/zalando/spilo-17:4.0-p2
          securityContext: {allowPrivilegeEscalation: true, privileged: false, readOnlyRootFilesystem: false}
          resources: {requests: {cpu: 100m, memory: 100Mi}}
          env:
            - {name: SCOPE, value: orders}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
          volumeMounts: [{name: pgdata, mountPath: /home/postgres/pgdata}, {name: dshm, mountPath: /dev/shm}]
      volumes: [{name: dshm, emptyDir: {medium: Memory}}]
