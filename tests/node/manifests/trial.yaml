# Workloads with credentials and data, for checks/trial.sh.
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData: {password: the-real-one}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {colour: green}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: app}
spec:
  selector:
    matchLabels: &labels {app: app}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost/runs-as-root:test
          envFrom: [{secretRef: {name: login}}]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: login, mountPath: /login}
            - {name: settings, mountPath: /settings}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: guarded}}
        - {name: login, secret: {secretName: login}}
        - {name: settings, configMap: {name: settings}}
---
# Its image has no /report, and only its log tells that it needs one.
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: OnFailure
          containers:
            - name: main
              image: localhost/runs-as-root:test
              command: [sh, -ec, "mkdir -p /report; date >/report/today"]
---
# It is ready at first, and crashes later unless it is root.
apiVersion: apps/v1
kind: Deployment
metadata: {name: late-crash}
spec:
  selector:
    matchLabels: &labels {app: late-crash}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: main
          image: localhost/runs-as-root:test
          command: [sh, -ec, "sleep 3; chown 5 /bin/busybox; sleep inf"]
---
# It works only with the real password.
apiVersion: batch/v1
kind: CronJob
metadata: {name: needs-secret}
spec:
  schedule: "@yearly"
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: main
              image: localhost/runs-as-root:test
              envFrom: [{secretRef: {name: login}}]
              command: [sh, -c, '[ "$password" = the-real-one ]']
---
# Its image has no shell.
apiVersion: v1
kind: Pod
metadata: {name: no-shell}
spec:
  terminationGracePeriodSeconds: 1
  containers:
    - name: main
      image: localhost/no-shell:test
