#!/bin/sh
# Runs $START, and then serves. Each request for /cgi-bin/work runs $WORK.
set -e
eval "${START:-}"
exec httpd -f -p 8080 -h /srv
