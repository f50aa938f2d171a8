#!/bin/sh
# Writes nothing.
exec httpd -f -p 8080 -h /srv
