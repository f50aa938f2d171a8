# rabbitmq/cluster-operator before ae690db0 (2.17.0). The pod of 06cda8e8 is in tests/corpus.
# USER: root, but the pod sets 999.
apiVersion: v1
kind: Pod
metadata:
  name: example-server-0
  labels: {app.kubernetes.io/name: example, app.kubernetes.io/component: rabbitmq, app.kubernetes.io/part-of: rabbitmq}
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: example-server, uid: f54ae7c7-e56a-5cfd-9fd1-2b4ca2dcbd23, controller: true}
spec:
  securityContext: {fsGroup: 0, runAsUser: 999}
  initContainers:
    - name: setup-container
      image: rabbitmq:4.1.3-management
      volumeMounts: [{name: persistence, mountPath: /var/lib/rabbitmq/mnesia/}, {name: rabbitmq-erlang-cookie, mountPath: /var/lib/rabbitmq/}, {name: rabbitmq-plugins, mountPath: /operator}]
  containers:
    - name: rabbitmq
      image: rabbitmq:4.1.3-management
      volumeMounts: [{name: persistence, mountPath: /var/lib/rabbitmq/mnesia/}, {name: rabbitmq-erlang-cookie, mountPath: /var/lib/rabbitmq/}, {name: rabbitmq-plugins, mountPath: /operator}]
  volumes:
    - {name: persistence, persistentVolumeClaim: {claimName: persistence-example-server-0}}
    - {name: rabbitmq-erlang-cookie, emptyDir: {}}
    - {name: rabbitmq-plugins, emptyDir: {}}
