# mysql/mysql-operator at aec777a. The server, router and backup pods are in tests/corpus.
# USER: the operator 2; the pods set their own (27; the router 999).
apiVersion: mysql.oracle.com/v2
kind: InnoDBCluster
metadata: {name: mycluster}
spec:
  secretName: mycluster-root
  tlsUseSelfSigned: true
  instances: 3
  router: {instances: 1}
  backupProfiles:
    - name: dumps
      dumpInstance:
        storage:
          persistentVolumeClaim: {claimName: mysql-dumps}
  backupSchedules:
    - {name: nightly, schedule: "0 1 * * *", backupProfileName: dumps, enabled: true}
