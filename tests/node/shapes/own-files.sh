#!/bin/sh
# Writes among the files that it serves.
set -e
date >/srv/started.txt
exec httpd -f -p 8080 -h /srv
