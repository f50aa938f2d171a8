#!/bin/sh
# Starts as root or as its own user, and makes its data directory private either way, as Spilo does.
set -e
# Spilo's supervisor keeps the container running whether PostgreSQL does or not.
[ "$(id -u)" != 7 ] || exec sh -c 'trap exit TERM; while :; do sleep 1; done'
mkdir -p "$PGDATA"
chmod -R go-w "$PGDATA"
chmod 700 "$PGDATA"
if [ "$(id -u)" = 0 ]; then
  chown -R postgres: /home/postgres
  exec gosu postgres "$0"
fi
cat >"$PATRONICTL_CONFIG_FILE" <<YAML
scope: $SCOPE
name: $(hostname)
restapi: {listen: "0.0.0.0:8008", connect_address: "$POD_IP:8008"}
kubernetes:
  namespace: $POD_NAMESPACE
  labels: {application: spilo}
  scope_label: cluster-name
  role_label: spilo-role
  leader_label_value: master
bootstrap:
  dcs: {loop_wait: 2, ttl: 20, retry_timeout: 8}
  initdb: [no-sync]
postgresql:
  listen: "0.0.0.0:5432"
  connect_address: "$POD_IP:5432"
  data_dir: $PGDATA
  pgpass: /tmp/pgpass
  authentication: {superuser: {username: postgres}, replication: {username: standby}}
  pg_hba: [local all all trust, host all all all trust, host replication standby all trust]
  basebackup: {checkpoint: fast}
YAML
exec patroni "$PATRONICTL_CONFIG_FILE"
