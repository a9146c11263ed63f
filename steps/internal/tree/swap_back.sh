# Puts $BACKUP back as $NODE or, if there is no $SUM, removes that. What may be someone else's is kept.
rm -f "$DRAFT" "$BACKUP.part"
if $DIFFERS; then
	if [ -n "$SUM" ]; then
		[ -e "$BACKUP" ] || { $UNFINISHED && $KEEP && exit; } || fail "the backup $BACKUP is missing. Put it back"
		ln "$BACKUP" "$DRAFT" 2>/dev/null || cp -a "$BACKUP" "$DRAFT"
		[ "$(sha256sum <"$DRAFT")" = "$SUM  -" ] || { rm "$DRAFT" && fail "the backup $BACKUP is altered. Put it back"; }
		set_attributes "$DRAFT"
		sync "$DRAFT"
	fi
	if $KEEP && [ -e "$NODE" ]; then cp -a "$NODE" "$BACKUP.replaced.$(date +%s)"; fi
	if [ -n "$SUM" ]; then mv -f "$DRAFT" "$NODE"; else rm -f "$NODE"; fi
	sync "${NODE%/*}/"
fi
rm -f "$BACKUP" "$DRAFT"
remove_parents "$NODE" "$MISSING"
