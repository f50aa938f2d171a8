#!/bin/sh
# Takes over its volume if it is root. As Erlang does, it refuses a cookie that anyone else may read.
set -e
if [ "$(id -u)" = 0 ]; then
  chown -R queue /data
  exec gosu queue "$0"
fi
[ -e /data/cookie ] || (umask 377 && echo crumb >/data/cookie)
[ "$(stat -c %a /data/cookie)" = 400 ] || { echo "Cookie file must be accessible by owner only" && exit 1; }
exec httpd -f -p 8080 -h /srv
