# Goes on unless another controller has taken over. The request announces itself before it looks, and a claim revokes
# before it looks, so at least one of the two sees the other. The announcement stands until leave, or the end of the shell.
leave() {
	[ ! -e "$migrate_busy" ] || rm -f "$migrate_busy"
}
turn_away() {
	printf '%s\n' "$1" >&2
	leave
	exit 1
}

[ "$migrate_room" != spend ] || (room "${MIGRATE_RUN_DIR%/*}")
if [ -e /proc/self/stat ]; then identify self; else identify $$; fi
migrate_busy=$MIGRATE_RUN_DIR/busy.$identity
true >"$migrate_busy" || turn_away "cannot write the journal to $MIGRATE_RUN_DIR"
[ -e "$MIGRATE_RUN_DIR/owner.$migrate_token" ] || turn_away migrate:shut-out
keep "$MIGRATE_RUN_DIR" || turn_away "cannot write the journal to $MIGRATE_RUN_DIR, so the command was not run"
# The arguments are files that must still have $migrate_stamps.
[ $# = 0 ] || [ "$(neutral && stamps "$@")" = "$migrate_stamps" ] || turn_away migrate:touched
