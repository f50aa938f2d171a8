# shellcheck shell=sh
# Runs in a container for `podmend check --inspect`, and only reads.
# Processes and ports need nothing but the shell. inspection.rs reads the lines that this prints.
exec 2>/dev/null

read_cgroup() {
  cgroup=
  while read -r line; do cgroup=$cgroup$line; done <"$1/cgroup"
}

# A pod's containers can share their processes, and then only the cgroup tells whose each is.
read_cgroup /proc/$$
own=$cgroup
processes=
for process in /proc/[0-9]*; do
  if ! read_cgroup "$process" || [ "$cgroup" != "$own" ]; then continue; fi
  processes="$processes $process"
  while read -r key first second _; do
    case $key in
      Name:) name=$first ;;
      PPid:) parent=$first ;;
      Uid:) uid=$second ;;
      Gid:) gid=$second ;;
      CapEff:) echo "process ${process#/proc/} $parent $uid $gid $first $name" && break ;;
    esac
  done <"$process/status"
done

# 0A is a TCP socket that listens, and those come first. 07 is a UDP socket that is not connected.
for table in tcp:0A tcp6:0A udp:07 udp6:07; do
  count=0
  while [ $((count += 1)) -le 200 ] && read -r _ address _ state _ _ _ uid _; do
    [ "$state" != "${table#*:}" ] || echo "port ${address#*:} $uid"
  done <"/proc/net/${table%:*}"
done

for program in find head stat; do
  command -v $program >/dev/null || { echo "lacks $program" && exit; }
done
limit=
! timeout 5 sh -c : || limit="timeout 10"

while read -r _ _ _ _ path _; do echo "mount $path"; done </proc/$$/mountinfo
# The runtime writes /etc/hostname when it creates the pod.
$limit find / -xdev -newer /etc/hostname | head -n 300 | while IFS= read -r path; do
  kind=file
  if [ -d "$path" ]; then
    kind=new-directory
    [ -z "$(find "$path" -xdev -mindepth 1 -maxdepth 1 ! -newer /etc/hostname | head -n 1)" ] || kind=directory
  fi
  stat -c "written $kind %u %g %a %n" "$path"
done

# A file that is open for writing may not have been written to yet. Its link has the mode of its descriptor.
# shellcheck disable=SC2012 # these names are numbers
for process in $processes; do ls -l "$process/fd"; done | head -n 300 | while IFS= read -r line; do
  case $line in l?w*' -> /'*) [ ! -f "${line#* -> }" ] || stat -c 'written file %u %g %a %n' "${line#* -> }" ;; esac
done
echo end
