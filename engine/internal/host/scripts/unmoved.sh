# If $size is set, goes on only if the host's copy of the journal has not changed since the controller read it.
unmoved() {
	if [ -n "$size" ] && [ -e "$dir/$run/$migrate_copy" ] && [ "$(wc -c <"$dir/$run/$migrate_copy")" -ne "$size" ]; then
		echo migrate:moved >&2 && exit 1
	fi
}
