#!/bin/sh
# Needs the capability SYS_CHROOT, which `restricted` does not allow.
exec chroot / httpd -f -p 8080 -h /srv
