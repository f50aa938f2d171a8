# shellcheck shell=bash
# What the checks say about a cluster. Each function fails with the value that it found.

# equal WHAT WANTED FOUND
equal() {
  [[ $3 == "$2" ]] || { echo "$1: wanted '$2', found '$3'" >&2 && return 1; }
}

# contains WHAT WANTED FOUND
contains() {
  [[ $3 == *"$2"* ]] || { echo "$1: wanted '$2' in '$3'" >&2 && return 1; }
}

# field NAMESPACE OBJECT JSONPATH
field() { kubectl -n "$1" get "$2" -o "jsonpath={$3}"; }

# has_field NAMESPACE OBJECT JSONPATH VALUE
has_field() { equal "$2 $3" "$4" "$(field "$1" "$2" "$3")"; }

# record NAMESPACE POD
record() { field "$1" "pod/$2" '.metadata.annotations.podmend\.io/injected'; }

# has_event NAMESPACE OBJECT_NAME REASON [TEXT]
has_event() {
  contains "$3 Events of $2" "${4:-$3}" "$(kubectl -n "$1" get events --no-headers \
    --field-selector "involvedObject.name=$2,reason=$3" -o custom-columns=:reason,:message)"
}

# becomes_ready NAMESPACE POD
becomes_ready() { eventually "pod $2 to be ready" has_field "$1" "pod/$2" '.status.conditions[?(@.type=="Ready")].status' True; }

# is_confined NAMESPACE POD CONTAINER UID: what the kernel says of the container's first process.
is_confined() {
  local status
  status=$(kubectl -n "$1" exec "$2" -c "$3" -- cat /proc/1/status |
    awk '/^(Uid|CapPrm|CapEff|CapBnd|NoNewPrivs|Seccomp):/ { printf "%s%s ", $1, $2 }')
  local none=0000000000000000
  equal "/proc/1/status of $3" "Uid:$4 CapPrm:$none CapEff:$none CapBnd:$none NoNewPrivs:1 Seccomp:2 " "$status"
}

# quietly COMMAND...: shows its output, warnings included, only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || { echo "$output" >&2 && return 1; }
}
