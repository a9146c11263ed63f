# Runs $migrate_script unless another controller has taken over. The command
# announces itself before it looks, and a claim revokes before it looks, so at
# least one of the two sees the other.
[ "$migrate_room" != spend ] || (room "${MIGRATE_RUN_DIR%/*}")
if [ -e /proc/self/stat ]; then identify self; else identify $$; fi
migrate_busy=$MIGRATE_RUN_DIR/busy.$identity
true >"$migrate_busy" || { echo "cannot write the journal to $MIGRATE_RUN_DIR" >&2 && exit 1; }
migrate_status=1
if [ ! -e "$MIGRATE_RUN_DIR/owner.$migrate_token" ]; then
	echo migrate:shut-out >&2
elif keep "$MIGRATE_RUN_DIR"; then
	(eval "$migrate_script")
	migrate_status=$?
else
	echo "cannot write the journal to $MIGRATE_RUN_DIR, so the command was not run" >&2
fi
[ $migrate_status != 0 ] || exec rm -f "$migrate_busy"
rm -f "$migrate_busy"
exit $migrate_status
