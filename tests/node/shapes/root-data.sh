#!/bin/sh
# Appends to a file in its volume, which it made as root.
set -e
echo start >>/data/index.html
exec httpd -f -p 8080 -h /data
