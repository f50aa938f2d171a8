# A real database in the shape that the MySQL Operator gives its servers: no seccomp profile, no
# requests, and an init container that runs as root to take over the volume.
apiVersion: v1
kind: PersistentVolume
metadata:
  name: mysql
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  local: {path: /var/lib/mysql-volume}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [node]}]
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mycluster
spec:
  serviceName: mycluster
  selector:
    matchLabels: &labels
      app.kubernetes.io/managed-by: mysql-operator
      component: mysqld
      tier: mysql
      mysql.oracle.com/cluster: mycluster
  template:
    metadata:
      labels: *labels
    spec:
      securityContext: {runAsUser: 27, runAsGroup: 27, fsGroup: 27, runAsNonRoot: true}
      initContainers:
        - name: fixdatadir
          image: localhost/mariadb:test
          command: [chown, "27:27", /var/lib/mysql]
          securityContext:
            runAsUser: 0
            runAsNonRoot: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {add: [CHOWN, FOWNER], drop: [ALL]}
          volumeMounts: &mounts
            - {name: datadir, mountPath: /var/lib/mysql}
            - {name: rundir, mountPath: /run/mysqld}
            - {name: tmp, mountPath: /tmp}
        - name: initmysql
          image: localhost/mariadb:test
          command: [mariadb-install-db, --no-defaults, --force, --datadir=/var/lib/mysql, --innodb-log-file-size=8M,
            --auth-root-authentication-method=normal]
          securityContext: &hardened
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: *mounts
      containers:
        - name: sidecar
          image: localhost/mariadb:test
          command: [sleep, inf]
          securityContext: *hardened
        - name: mysql
          image: localhost/mariadb:test
          command: [mariadbd, --no-defaults, --datadir=/var/lib/mysql, --innodb-log-file-size=8M]
          readinessProbe:
            exec: {command: [mariadb, --user=root, --execute=SELECT 1]}
            periodSeconds: 2
            timeoutSeconds: 5
          securityContext: *hardened
          volumeMounts: *mounts
      volumes:
        - {name: rundir, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: datadir
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
