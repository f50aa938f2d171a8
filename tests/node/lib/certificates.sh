# shellcheck shell=bash
# podmend's certificates, as a client sees them.

ca_bundle() {
  kubectl get mutatingwebhookconfiguration podmend -o 'jsonpath={.webhooks[0].clientConfig.caBundle}' | base64 -d
}

# served_certificate ADDRESS: from a new connection.
served_certificate() {
  timeout 10 openssl s_client -connect "$1:8443" </dev/null 2>/dev/null | openssl x509
}

# is_signed_by CERTIFICATE BUNDLE [VERIFY_FLAG...]: tries each CA, since old and new may share a name.
is_signed_by() {
  local line ca=
  while read -r line; do
    ca+=$line$'\n'
    [[ $line == "-----END CERTIFICATE-----" ]] || continue
    if openssl verify -trusted <(echo "$ca") -verify_hostname podmend.podmend-system.svc "${@:3}" <<<"$1" &>/dev/null; then
      return 0
    fi
    ca=
  done <<<"$2"
  return 1
}
