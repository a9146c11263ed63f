# Puts $DRAFT in the place of $NODE, which is kept as $BACKUP unless an earlier attempt has kept one.
trap 'rm -f "$DRAFT"' EXIT
[ "$(sha256sum <"$DRAFT")" = "$SUM  -" ] || fail "the source has changed while it was sent, or did not arrive whole"
require_unchanged() {
	[ "$(stat -c '%i %s %y' "$NODE" 2>/dev/null)" = "$STAMP" ] || fail "someone else changed $NODE just now"
}
require_unchanged
if [ -e "$NODE" ]; then
	cp --attributes-only --preserve=all "$NODE" "$DRAFT" 2>/dev/null && touch "$DRAFT" || :
	if [ ! -e "$BACKUP" ] && ! ln "$NODE" "$BACKUP" 2>/dev/null; then
		cp -a "$NODE" "$BACKUP.part"
		sync "$BACKUP.part"
		mv "$BACKUP.part" "$BACKUP"
	fi
fi
set_attributes "$DRAFT"
sync "$DRAFT" "$MIGRATE_RUN_DIR"
require_unchanged
mv -f "$DRAFT" "$NODE"
[ -n "$STAMP" ] || relabel "$NODE"
sync "${NODE%/*}/"
