# Takes the move on from where it stands. $MARK has what a rollback must know of $TO.
if is_directory "$FROM"; then
	require_unused "$FROM"
	if [ ! -e "$MARK" ]; then
		printf '%s\n' "$(missing_above "$TO")" "$(stat -c '%a %u:%g' "$TO" 2>/dev/null)" >"$MARK.part"
		sync "$MARK.part"
		mv "$MARK.part" "$MARK"
		sync "$MIGRATE_RUN_DIR"
	fi
	make_parents "$TO"
	duplicate "$FROM" "$copy"
	keep_until_pruned "$old"
	mv "$FROM" "$old"
	sync "${FROM%/*}/"
fi
if [ -e "$copy" ]; then
	is_set_aside || fail "$FROM is gone. Put it back or mount its disk"
	! exists "$TO" || rmdir "$TO"
	mv "$copy" "$TO"
	sync "${TO%/*}/"
fi
rm -rf "$back"
if $LINK; then
	[ -e "$MARK" ] || echo link >"$MARK"
	ln -s "$TO" "$FROM"
	sync "${FROM%/*}/"
fi
