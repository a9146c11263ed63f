# Each login has a lock in its own folder. Anyone can read root's, and the others put up a notice in a folder that all share.
[ -z "${MIGRATE_HOST_DIR-}" ] || system=
notice=
if [ -n "$system" ] && [ "$dir" != "$system" ]; then
	notice=/var/tmp/migrate-lock.$run
	[ -w /var/tmp ] || notice=/tmp/migrate-lock.$run
fi

# Prints the holder and the file of a lock or notice that is not this run's. It fails if there is none.
rival() {
	[ -n "$system" ] || return 1
	for other in "$system/lock" /var/tmp/migrate-lock.* /tmp/migrate-lock.*; do
		[ -f "$other" ] && [ ! -L "$other" ] && [ -r "$other" ] && read -r line <"$other" || continue
		case $line in *"\"$run\""*) continue ;; esac
		printf '%s\t%s\n' "$line" "$other"
		return 0
	done
	return 1
}
