# keycloak/keycloak 0064e060fc, and 091ec956bb for the update Job.
# keycloak/keycloak has USER 1000 (0463815bc9).
apiVersion: v1
kind: Pod
metadata:
  name: sso-0
  labels:
    app.kubernetes.io/managed-by: keycloak-operator
    app.kubernetes.io/instance: sso
    app: keycloak
    app.kubernetes.io/component: server
  ownerReferences:
    - {apiVersion: apps/v1, kind: StatefulSet, name: sso, uid: 00000000-0000-4000-8000-d00000000022, controller: true}
spec:
  containers:
    - name: keycloak
      image: keycloak/keycloak:26.4.0
      volumeMounts:
        - {name: keycloak-tls-certificates, mountPath: /mnt/certificates}
  volumes:
    - {name: keycloak-tls-certificates, secret: {secretName: sso-tls}}
---
apiVersion: v1
kind: Pod
metadata:
  name: sso-update-job-a1b2c
  labels:
    app.kubernetes.io/managed-by: keycloak-operator
    app.kubernetes.io/instance: sso
    app: keycloak-update-job
  ownerReferences:
    - {apiVersion: batch/v1, kind: Job, name: sso-update-job, uid: 00000000-0000-4000-8000-d00000000023, controller: true}
spec:
  restartPolicy: Never
  initContainers:
    - name: actual
      image: keycloak/keycloak:26.4.0
      volumeMounts:
        - {name: keycloak-update-job-temporary-workdir, mountPath: /mnt/keycloak-update-job-temporary-workdir}
  containers:
    - name: desired
      image: keycloak/keycloak:26.4.0
      volumeMounts:
        - {name: keycloak-update-job-temporary-workdir, mountPath: /mnt/keycloak-update-job-temporary-workdir}
  volumes:
    - {name: keycloak-update-job-temporary-workdir, emptyDir: {}}
---
apiVersion: k8s.keycloak.org/v2alpha1
kind: Keycloak
metadata: {name: sso}
spec:
  instances: 1
  hostname: {hostname: sso.example.com}
  http: {tlsSecret: sso-tls}
