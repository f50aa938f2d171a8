#!/usr/bin/env bash
# Uninstalling leaves no webhook or right behind, so that even `failurePolicy: Fail` blocks nothing.
set -euo pipefail
source lib/podmend.sh

install_podmend
new_namespace left-behind "$mend"
uninstall_podmend

left=$(kubectl get --ignore-not-found -o name \
  {mutatingwebhookconfiguration,validatingwebhookconfiguration,clusterrole,clusterrolebinding,priorityclass}/podmend \
  {clusterrole,clusterrolebinding}/podmend-standby)
equal "what is left" "" "$left"
eventually "a pod to be admitted" admits_plain_pod left-behind
