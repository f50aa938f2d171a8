# shellcheck shell=bash
# A registry inside the node, from which `podmend check` reads the images that containerd has imported.

readonly registry=localhost:5000

start_registry() {
  ! curl -sf "http://$registry/v2/" >/dev/null || return 0
  echo '{version: "0.1", storage: {filesystem: {rootdirectory: /var/lib/registry}}, http: {addr: "127.0.0.1:5000"}}' >/run/registry.yaml
  docker-registry serve /run/registry.yaml </dev/null &>/var/log/registry.log &
  eventually "the registry" curl -sf "http://$registry/v2/"
}

# import IMAGE ROOT CONFIG: gives an image to containerd, and removes its files.
import() {
  local archive=/var/lib/image.tar
  pack_image "$archive" "$@"
  ctr --namespace k8s.io images import "$archive" >/dev/null
  rm -r "$archive" "$2"
}

# publish NAME:TAG ROOT CONFIG [OTHER_TAG...]: gives an image to containerd and to the registry.
publish() {
  local tag
  import "$registry/$1" "$2" "$3"
  for tag in "${1#*:}" "${@:4}"; do
    [[ $tag == "${1#*:}" ]] || ctr --namespace k8s.io images tag "$registry/$1" "$registry/${1%:*}:$tag" >/dev/null
    quietly ctr --namespace k8s.io images push --plain-http "$registry/${1%:*}:$tag"
  done
}
