#!/bin/sh
# Takes over its volume if it is root, and goes on as its own user.
set -e
if [ "$(id -u)" = 0 ]; then
  chown -R postgres /data
  exec gosu postgres "$0" "$@"
fi
[ -d /data/cluster ] || initdb --no-sync --auth=trust /data/cluster
exec "$@" -D /data/cluster
