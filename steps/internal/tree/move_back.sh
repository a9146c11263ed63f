# Brings the data back to $FROM as it is now. If that is not as it was, the old directory stays beside it.
{ read -r missing && read -r MODE IDS; } <"$MARK" || :
if [ -L "$FROM" ] && [ "$(readlink "$FROM")" = "$TO" ]; then linked=true; else linked=false; fi
if [ "$missing" = link ]; then
	! $linked || rm "$FROM"
	exec rm "$MARK"
fi

if ! $linked && exists "$FROM" && { exists "$old" || exists "$back"; }; then
	rmdir "$FROM" || fail "there is another $FROM now. Move it away"
fi
give_up="mv $old $FROM"
! $linked || give_up="rm $FROM && $give_up"
if $linked || ! exists "$FROM"; then
	if [ ! -e "$copy" ]; then
		is_directory "$TO" || fail "$TO is gone. Put it back or mount its disk. To go without what it held: $give_up"
		! is_empty "$TO" || [ ! -d "$old" ] || is_empty "$old" ||
			fail "$TO is empty. Mount its disk. To go without what it held: $give_up"
		require_unused "$TO"
		rm -rf "$back"
		if [ ! -d "$old" ] || [ "$(listing "$TO")" != "$(listing "$old")" ]; then duplicate "$TO" "$back"; fi
		! $linked || rm "$FROM"
		mv "$TO" "$copy"
		sync "${TO%/*}/"
	fi
	if [ -d "$back" ] && [ -d "$old" ]; then
		stale=$old.$(date +%s)
		keep_until_pruned "$stale"
		mv "$old" "$stale"
	fi
	if [ -d "$back" ]; then mv "$back" "$FROM"; else mv "$old" "$FROM"; fi
	sync "${FROM%/*}/"
fi
rm -rf "$copy"
if [ -n "$MODE" ] && ! exists "$TO"; then
	mkdir -m 700 "$TO"
	MODE=$(printf %04d "$MODE")
	set_attributes "$TO"
fi
remove_parents "$TO" "$missing"
rm "$MARK"
