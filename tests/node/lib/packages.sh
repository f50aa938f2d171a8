# shellcheck shell=bash
# Debian packages for the node and its images. They are unpacked into a folder, never installed.

readonly node_packages="busybox-static containerd containernetworking-plugins docker-registry gosu libcap2-bin \
mariadb-client-core mariadb-server-core memcached nftables nginx postgresql redis-tools runc"

# unpack_packages FOLDER: with the dependencies that this machine lacks.
unpack_packages() (
  local folder=$1 names archive
  mkdir -p "${folder%/*}"
  exec 9>"$folder.lock"
  flock 9
  # The folder leans on the machine's libraries, so it holds only while those stay the same.
  local wanted
  wanted="$node_packages $(dpkg-query --show | sha256sum)"
  [[ ! -f $folder/holds || $(<"$folder/holds") != "$wanted" ]] || return 0

  echo "unpacking $node_packages" >&2
  rm -rf "$folder"
  mkdir -p "$folder"/apt/{lists/partial,archives/partial}
  local apt=(apt-get -qq -o Dir::State::Lists="$folder/apt/lists" -o Dir::Cache="$folder/apt" -o APT::Sandbox::User=root)
  "${apt[@]}" update
  # `postgresql` only depends on a package with the major version in its name, which the machine may have installed.
  local major
  major=$(apt-cache "${apt[@]:2}" depends postgresql | sed -n 's/^ *Depends: postgresql-\([0-9]*\)$/\1/p')
  read -ra names <<<"$node_packages postgresql-$major postgresql-client-$major"
  "${apt[@]}" install --simulate --no-install-recommends "${names[@]}" >"$folder/apt/plan"
  mapfile -t -O "${#names[@]}" names < <(awk '$1 == "Inst" { print $2 }' "$folder/apt/plan")
  (cd "$folder/apt/archives" && "${apt[@]}" download "${names[@]}")
  for archive in "$folder"/apt/archives/*.deb; do dpkg --extract "$archive" "$folder"; done
  rm -rf "$folder/apt"
  echo "$wanted" >"$folder/holds"
)

# busybox_in FOLDER: its place differs between Debian's releases.
busybox_in() {
  if [[ -e $1/usr/bin/busybox ]]; then echo "$1/usr/bin/busybox"; else echo "$1/bin/busybox"; fi
}
