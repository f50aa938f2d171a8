#!/usr/bin/env bash
# Tests what the chart renders from its values, and which values it refuses. Needs no cluster.
set -euo pipefail

deploy=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
helm=$("$deploy/../tests/support/programs.sh" helm)
failures=0

render() { "$helm" template podmend "$deploy/chart" --namespace test --kube-version 1.34.0 "$@" 2>&1; }

fail() {
  echo "FAILED: $*" >&2
  failures=$((failures + 1))
}

# gives | omits | refuses TEXT [HELM_FLAG...]
gives() { output=$(render "${@:2}") && [[ $output == *"$1"* ]] || fail "${*:2} should give '$1'"; }
omits() { output=$(render "${@:2}") && [[ $output != *"$1"* ]] || fail "${*:2} should not give '$1'"; }
refuses() { ! output=$(render "${@:2}") && [[ $output == *"$1"* ]] || fail "${*:2} should be refused with '$1'"; }

# only_with TEXT HELM_FLAG...
only_with() {
  omits "$1"
  gives "$@"
}

"$helm" lint --strict --quiet --kube-version 1.34.0 "$deploy/chart" || fail "helm lint"
omits caBundle
gives 'admissions.enforcer/disabled: "true"'
gives "runAsUser: 65532"
omits "runAsUser: 65532" --api-versions security.openshift.io/v1
omits "runAsGroup: 65532" --set openShift=true

only_with "[pods/resize, pods/status]" --set baseline.resizeInPlace=true
only_with "[pods/resize, pods/status]" --set-literal "baseline=resizeInPlace: true"
only_with "[pods/resize, pods/status]" --set-literal 'baseline=resizeInPlace: "yEs"'
only_with "[pods/resize, pods/status]" --set-literal $'baseline=---\n# empty\n---\nresizeInPlace: true'
only_with "[pods/resize, pods/status]" --set-literal 'baseline=<<: [{level: baseline}, {resizeInPlace: true}]'
omits pods/resize --set-literal 'baseline=resizeInPlace: "no"'
omits pods/resize --set-literal $'baseline=resizeInPlace: false\n<<: {resizeInPlace: true}'
omits templates.podmend.io --set-literal 'baseline=rules: [{name: r, templates: "off"}]'
only_with '["innodbclusters"]' --set "baseline.presets={mysql-operator-sources}"
omits innodbclusters --set "baseline.presets={mysql-operator}"
only_with '["db.example.com"]' --set "baseline.sources[0].resource=caches.db.example.com"
only_with "name: unenforced.templates.podmend.io" --set "baseline.rules[0].templates=true"
omits templates.podmend.io --set "baseline.rules[0].templates=false"
only_with "# my comment" --set-literal "baseline=level: baseline # my comment"

only_with "failurePolicy: Fail" --set failurePolicy=Fail
only_with "name: by-default.pods.podmend.io" --set enforcedByDefault=true
only_with --enforced-by-default --set enforcedByDefault=true
only_with '"registry.example/team/podmend:2"' --set image.registry=registry.example/team/ --set-string image.tag=2
only_with "name: pull" --set "imagePullSecrets[0].name=pull"
only_with "key: dedicated" --set "tolerations[0].key=dedicated"
omits "kind: PriorityClass" --set priorityClassName=mine
only_with "inject-ca-from: test/podmend" --set certificates.certManagerIssuer.name=ca
omits "[secrets]" --set certificates.certManagerIssuer.name=ca
only_with "kind: ServiceMonitor" --set serviceMonitor.enabled=true
only_with "alert: PodmendDown" --set alerts.enabled=true
only_with "alert: PodmendPodsNotStarting" --set alerts.enabled=true
only_with "cidr: 10.0.0.0/8" --set "networkPolicy.enabled=true,networkPolicy.webhookFrom[0].ipBlock.cidr=10.0.0.0/8"

gives --standby=podmend
for values in standby=false failurePolicy=Fail; do omits standby --set "$values"; done
refuses "cannot work with failurePolicy=Fail" --set standby=true,failurePolicy=Fail

refuses failurPolicy --set failurPolicy=Fail
refuses failurePolicy --set failurePolicy=Deny
refuses caValidity --set certificates.caValidity=long
refuses "not a YAML map" --set-literal 'baseline=level = "restricted"'
for empty in "" $'# a: comment\n---\n' null; do refuses "baseline is empty" --set-literal "baseline=$empty"; done
refuses "baseline is empty" --set-file baseline=/dev/null
gives "{}" --set-literal "baseline={}"
refuses "give true or false" --set-string baseline.resizeInPlace=false
refuses "more than one YAML document" --set-literal $'baseline=level: baseline\n---\nresizeInPlace: true'
refuses plural.group --set "baseline.sources[0].resource=secrets"
refuses plural.group --set "baseline.sources[0].resource=*.*"

((failures == 0)) || exit 1
echo "ok: the chart's values"
