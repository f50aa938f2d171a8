# shellcheck shell=bash
# Waiting for a condition.

# eventually WHAT COMMAND...: repeats the command until it succeeds, for at most $patience seconds.
# The command runs in a subshell and without `set -e`, so join its steps with &&.
eventually() {
  local what=$1 deadline=$((SECONDS + ${patience:-90})) output
  shift
  until output=$("$@" 2>&1); do
    if ((SECONDS >= deadline)); then
      printf 'timed out waiting for %s\n%s\n' "$what" "$output" >&2
      return 1
    fi
    sleep 0.6
  done
}

# side_by_side FUNCTION...: runs them at the same time, and fails if any does.
side_by_side() {
  local name job jobs=() status=0
  for name; do
    "$name" &
    jobs+=($!)
  done
  for job in "${jobs[@]}"; do wait "$job" || status=1; done
  return "$status"
}
