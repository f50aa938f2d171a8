#!/bin/sh
# Takes over its volume if it is root, and goes on as its own user.
set -e
if [ "$(id -u)" = 0 ]; then
  chown -R postgres /data
  exec gosu postgres "$0" "$@"
fi
data=${PGDATA:-/data/cluster}
[ ! -e "$data" ] || chmod 700 "$data"
[ -e "$data/PG_VERSION" ] || initdb --no-sync --auth=trust "$data"
exec "$@" -D "$data"
