#!/usr/bin/env bash
# Under `restricted`, `kubectl debug` with a root image gives a running, confined container.
set -euo pipefail
source lib/podmend.sh

install_podmend
new_namespace debug "$mend" "$restricted"
# The user is the container's own, so the debugger inherits none.
kubectl -n debug run target --image=localhost/runs-as-root:test --override-type=strategic \
  --overrides='{"spec": {"containers": [{"name": "target", "securityContext": {"runAsUser": 1000}}]}}' >/dev/null
becomes_ready debug target

quietly kubectl -n debug debug target --image=localhost/runs-as-root:test --container=debugger
is_running() { contains "the debugger's state" '"running"' "$(field debug pod/target '.status.ephemeralContainerStatuses[0].state')"; }
eventually "the debugger to run" is_running
is_confined debug target debugger 65532
