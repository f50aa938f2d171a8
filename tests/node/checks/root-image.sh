#!/usr/bin/env bash
# Where nothing is enforced, a root image still starts. If a rule wrongly vouches for it, podmend says so.
set -euo pipefail
source lib/podmend.sh

install_podmend
new_namespace unenforced "$mend"
kubectl -n unenforced run as-root --image=localhost/runs-as-root:test >/dev/null
kubectl -n unenforced run vouched-for --image=localhost/runs-as-root:test --labels=vouched-for=yes >/dev/null

becomes_ready unenforced as-root
contains "the record" seccompProfile.type=RuntimeDefault "$(record unenforced as-root)"
equal "the user" 0 "$(kubectl -n unenforced exec as-root -- id -u)"

eventually "the kubelet to refuse the image" \
  has_field unenforced pod/vouched-for '.status.containerStatuses[0].state.waiting.reason' CreateContainerConfigError
eventually "podmend to report it" has_event unenforced vouched-for StartFailed runAsNonRoot
equal "StartFailed Events of the pod that started" "" \
  "$(kubectl -n unenforced get events -o name --field-selector involvedObject.name=as-root,reason=StartFailed)"
