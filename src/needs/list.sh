# shellcheck shell=sh
# Runs in a container for `podmend check --inspect`, and only reads. It lists the owners and the modes that the files
# of the volume at $1 have, each combination once. listing.rs reads the lines that this prints.
exec 2>/dev/null
export LC_ALL=C

for program in find head sort stat; do
  command -v $program >/dev/null || { echo "lacks $program" && exit; }
done
limit=
! timeout 5 sh -c : || limit="timeout 5"

format='file %u %g %a %F'
stat -c "$format" "$1"
[ ! -e "$1/lost+found" ] || echo lost+found
# The top comes first, in case the time runs out in a large volume.
for depth in 2 100; do
  $limit find "$1" -xdev -maxdepth $depth -name lost+found -prune -o ! -type l -exec stat -c "$format" {} + 2>&1 |
    sort -u | head -n 200
done
$limit find "$1" -xdev -maxdepth 4 -type f \( -name '*.key' -o -name '*_key' -o -name 'id_*' -o -iname '*keyfile*' \) \
  -exec stat -c 'key %a' {} + | sort -u
