# shellcheck shell=bash
# The test's images, as archives that containerd imports. No registry or Docker engine is needed.

# pack_image ARCHIVE TAG ROOT CONFIG
pack_image() {
  local work=$1.parts layer
  mkdir "$work"
  tar --create --numeric-owner --xattrs --xattrs-include=security.capability --file "$work/layer.tar" -C "$3" .
  layer=$(sha256sum <"$work/layer.tar")
  printf '{"os":"linux","architecture":"%s","config":%s,"rootfs":{"type":"layers","diff_ids":["sha256:%s"]}}' \
    "$(dpkg --print-architecture)" "$4" "${layer%% *}" >"$work/config.json"
  printf '[{"Config":"config.json","RepoTags":["%s"],"Layers":["layer.tar"]}]' "$2" >"$work/manifest.json"
  tar --create --file "$1" -C "$work" manifest.json config.json layer.tar
  rm -rf "$work"
}

# add_libraries ROOT PACKAGES PROGRAM: nothing for a static program.
add_libraries() {
  local root=$1 packages=$2 libraries library search=("$2"/{usr/,}lib/*-linux-gnu)
  libraries=$(IFS=: && LD_LIBRARY_PATH="${search[*]}" ldd "$3" 2>&1) || return 0
  if grep 'not found' <<<"$libraries" >&2; then
    echo "$3 needs libraries that are missing" >&2
    return 1
  fi
  while read -r library; do
    install -D "$library" "$root/${library#"$packages"}"
  done < <(grep -o '/[^ ]*' <<<"$libraries")
}

# add_busybox ROOT PACKAGES
add_busybox() {
  local program
  install -D "$(busybox_in "$2")" "$1/bin/busybox"
  for program in $("$1/bin/busybox" --list); do
    [[ -e $1/bin/$program ]] || ln -s busybox "$1/bin/$program"
  done
}

# add_program ROOT PACKAGES PATH: a program from the packages, at the same path, with its libraries.
add_program() {
  install -D "$2/$3" "$1/$3"
  add_libraries "$1" "$2" "$2/$3"
}

# build_images FOLDER PACKAGES BINARY DEPLOY_FOLDER
build_images() (
  local folder=$1 packages=$2 binary=$3 deploy=$4 root=$1/root program
  local path='"Env":["PATH=/usr/sbin:/usr/bin:/bin"]'
  umask 022

  # The last stage of deploy/Dockerfile, under the name that the chart uses by default.
  from_dockerfile() { sed -n "s/^$1 //p" "$deploy/Dockerfile"; }
  install -D "$binary" "$root$(from_dockerfile 'COPY --from=build [^ ]*')"
  add_libraries "$root" "$packages" "$binary"
  pack_image "$folder/podmend.tar" "podmend:$(sed -n 's/^appVersion: //p' "$deploy/chart/Chart.yaml")" "$root" \
    "{\"User\":\"$(from_dockerfile USER)\",\"Entrypoint\":$(from_dockerfile ENTRYPOINT)}"
  rm -rf "$root"

  install -D "$(busybox_in "$packages")" "$root/sleep"
  pack_image "$folder/no-shell.tar" localhost/no-shell:test "$root" '{"Entrypoint":["/sleep","inf"]}'
  rm -rf "$root"

  add_busybox "$root" "$packages"
  pack_image "$folder/pause.tar" localhost/pause:test "$root" '{"User":"65535","Entrypoint":["/bin/sleep","inf"]}'
  pack_image "$folder/root.tar" localhost/runs-as-root:test "$root" "{$path,\"Cmd\":[\"sleep\",\"inf\"]}"

  for program in sbin/mariadbd bin/mariadb bin/mariadb-install-db bin/my_print_defaults; do
    add_program "$root" "$packages" "usr/$program"
  done
  mkdir "$root/usr/share"
  find "$packages/usr/share" -maxdepth 1 \( -name mysql -o -name mariadb \) -exec cp -r {} "$root/usr/share/" \;
  pack_image "$folder/mariadb.tar" localhost/mariadb:test "$root" "{$path}"
  rm -rf "$root"
)
