# A run sets some of the disk aside in folder $1, and a rollback takes that if it needs it.
room() {
	reserve=$1/reserve most=1048576
	case $migrate_room in
	keep) [ ! -e "$reserve" ] || return 0 ;;
	spend) [ -e "$reserve" ] || return 0 ;;
	*) return 0 ;;
	esac
	free=$(stat -f -c '%a*%S' "$1" 2>/dev/null) || return 0
	free=$(($free))
	if [ "$migrate_room" = spend ]; then
		[ "$free" -ge "$most" ] || rm -f "$reserve"
	elif [ "$free" -ge $((most / 4)) ]; then
		[ "$free" -ge $((most * 4)) ] || most=$((free / 4))
		head -c "$most" /dev/urandom >"$reserve" 2>/dev/null || rm -f "$reserve" # zeros take no room on some disks
	fi
}
