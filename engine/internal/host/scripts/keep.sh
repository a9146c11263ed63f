# Writes $migrate_text, or with $migrate_piped its input, to the copy of the journal in folder $1: at its end or, if $migrate_at is 0, as the whole.
# With $migrate_syncs, the script that follows must sync $migrate_unsynced before it changes anything.
keep() {
	migrate_unsynced=
	[ -n "$migrate_text$migrate_piped" ] || return 0
	set -- "$1/$migrate_copy" "$1/.$migrate_copy" "$1"
	if [ "$migrate_at" = 0 ]; then
		migrate_records >"$2" && sync "$2" && mv "$2" "$1" && sync "$3"
	else
		migrate_records >>"$1" || return
		if [ -n "$migrate_syncs" ]; then migrate_unsynced=$1; else sync "$1"; fi
	fi
}
migrate_records() {
	if [ -n "$migrate_piped" ]; then cat; else printf %s "$migrate_text"; fi
}
