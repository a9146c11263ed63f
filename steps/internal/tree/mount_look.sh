# Describes what is mounted at $NODE. If that is $SOURCE by any name, it goes by that one.
printf 'missing %s\n' "$(missing_above "$NODE/x")"
exists "$NODE" || exit 0
[ -d "$NODE" ] && is_empty "$NODE" || echo full yes
point=$(readlink -f "$NODE" | sed 's/\\/\\134/g; s/ /\\040/g')
line=$(POINT=$point awk '$5 == ENVIRON["POINT"] { options = $6; sub(/.* - /, ""); line = options " " $1 " " $2 " " substr($NF, 1, 2) } END { print line }' /proc/self/mountinfo)
[ -n "$line" ] || exit 0
set -f
set -- $line
source=$(printf %s "$3" | sed 's/\\040/ /g') device=$SOURCE
case $SOURCE in LABEL=* | UUID=* | PARTLABEL=* | PARTUUID=*) device=$(findfs "$SOURCE" 2>/dev/null) || : ;; esac
case $source in /dev/loop*) image=$(cat "/sys/block/${source#/dev/}/loop/backing_file" 2>/dev/null) || : ;; esac
if [ "$device" -ef "$source" ] || [ "$device" -ef "${image-}" ] || [ "$device" -ef "$NODE" ] || [ "${device%/}" = "${source%/}" ]; then
	source=$SOURCE
fi
printf 'options %s\ntype %s\nsource %s\nall_mounts %s\n' "$1" "$2" "$source" "$4"
