# shellcheck shell=bash
# Patroni and the Dask operator, with the Python that runs them, and the DNS server that Dask's workers need.

readonly from_conda_forge="python=3.12 pip coredns"
readonly from_pypi="patroni[kubernetes]==4.1.6 psycopg2-binary dask-kubernetes==2026.3.0 dask==2026.11.0"

# install_python FOLDER
install_python() (
  local folder=$1 wanted="$from_conda_forge $from_pypi" names
  exec 9>"$folder.lock"
  flock 9
  [[ ! -f $folder/holds || $(<"$folder/holds") != "$wanted" ]] || return 0

  echo "installing $wanted" >&2
  rm -rf "$folder"
  read -ra names <<<"$from_conda_forge"
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${names[@]}" >&2
  read -ra names <<<"$from_pypi"
  "$folder/bin/pip" install --quiet --root-user-action ignore "${names[@]}" >&2
  echo "$wanted" >"$folder/holds"
)

# add_python ROOT: at the same path as on the node, which the scripts name in their first lines.
add_python() {
  local folder library
  folder=$(realpath /run/node/python)
  mkdir -p "$1$folder"/{bin,lib}
  cp -a "$folder"/bin/{python*,patroni*,dask*} "$1$folder/bin/"
  cp -a "$folder"/lib/python3.* "$folder"/lib/*.so* "$1$folder/lib/"
  # The modules load these parts of the C library, which Python itself does not.
  for library in /lib/*-linux-gnu/lib{dl,pthread,rt,util,resolv,m}.so.?; do install -D "$library" "$1$library"; done
  add_libraries "$1" "$packages" /bin/true
}

python_path() { echo "\"PATH=$(realpath /run/node/python)/bin:/usr/local/bin:/usr/sbin:/usr/bin:/bin\""; }
