# Ends a write, wherever it stopped, so that the file is whole. The write describes itself in the file $note before
# it touches anything. $draft is the new file, $held another name for the old one, and $note.old a copy of the old
# one while that is rewritten in place. This runs in a trap, where exit and return need a status.
mend() {
	[ -e "$note" ] || return 0
	for field in path stage old new old_mode old_ids receipt void prune end; do read -r "$field" || end=; done <"$note"
	if [ -z "$end" ]; then
		rm -f "$note"
		return 0
	fi
	folder=${path%/*} draft=$stage/new held=$stage.old clash= rewritten=
	if [ -e "$note.old" ]; then
		rewritten=yes
		[ -n "$made" ] || put_back
	elif [ -e "$held" ] || [ -L "$held" ]; then
		[ -e "$draft" ] || look_behind
	elif [ -z "$old" ] && [ "$draft" -ef "$path" ]; then
		made=yes
	fi
	[ -z "$made" ] || [ -z "$void" ] || rm -f "${note%/*}/$void"
	if [ -n "$made" ] && [ -n "$receipt" ]; then
		true >"$receipt" || refuse "No space left on device for $receipt"
		[ ! -e "$path" ] || attributes "$path" >"$receipt" || :
		sync "$receipt" "${note%/*}" "$folder/"
	elif [ -n "$made$clash" ]; then
		sync "$folder/"
	fi
	set -- "$note.old" "$note.part" "$held" "$stage" "$note"
	[ -n "$prune" ] && [ ! -e "$path" ] || set -- "$@" ${migrate_busy:+"$migrate_busy"} # nothing more will change
	rm -rf "$@"
	[ -z "$rewritten" ] || sync "${note%/*}"
	while [ -n "$prune" ] && [ ! -e "$path" ] && rmdir "$folder" 2>/dev/null && [ "$folder" != "$prune" ]; do
		folder=${folder%/*}
	done
	[ -z "$clash" ] || refuse "$clash"
}

# The old file has left its place. If someone wrote to it at the last moment, it returns.
look_behind() {
	digest "$held" || exit 1
	if [ "$digest" = "$old" ]; then
		made=yes
		return 0
	fi
	clash="someone else changed it just now"
	if [ ! -e "$path" ]; then
		mv "$held" "$path" || exit 1
		return 0
	fi
	exec 3<"$path" 4<"$path"
	mv -f "$held" "$path" || exit 1
	digest=$(sum <&3)
	if [ "${digest%% *}" != "$new" ]; then
		(umask 077 && cat <&4 >"${note%.*}.kept") || exit 1
		clash="$clash. What was written to $path meanwhile is in ${note%.*}.kept"
	fi
}

# Undoes a rewrite in place. The old content still has its blocks, so a full disk does not prevent that.
put_back() {
	digest=
	[ ! -e "$path" ] || digest "$path" || exit 1
	if [ "$digest" != "$old" ]; then
		if [ -z "$digest" ] || { [ -e "$draft" ] && ! half_written; }; then
			refuse "a write of $path was cut short, and someone has changed it since. Its whole old content is in $note.old." \
				"Put the file right by hand, and then run on that host: rm -r $note $stage"
		fi
		rm -f "$draft" # from here on the content is no evidence
		set -- $(measure "$note.old")
		{ cat "$note.old" 1<>"$path" && cut_to "$4"; } || refuse "$path is half written. Its whole old content is in $note.old"
	fi
	set -- $(measure "$path")
	[ "$2" = "$old_ids" ] || chown "$old_ids" "$path" || exit 1
	carry "$note.old" "$path" || :
	[ "$((0$1))" = "$((0$old_mode))" ] || chmod "$old_mode" "$path" || exit 1
	sync "$path"
}

# Whether the file holds nothing but what a rewrite leaves: it grows by the draft's end, and is then overwritten from its start.
half_written() {
	set -- $(measure "$path" "$note.old" "$draft")
	[ "$4" -ge "$9" ] || [ "$4" = "${14}" ] || return 1
	first=$(cmp -l "$path" "$draft" 2>/dev/null | head -n 1)
	first=${first#"${first%%[0-9]*}"}
	first=${first%% *}
	if [ -z "$first" ]; then
		command -v cmp >/dev/null || return 1
		[ "$4" -gt "${14}" ] || return 0
		first=$((${14} + 1))
	fi
	[ "$(tail -c "+$first" "$path" | sum)" = "$({ cat "$note.old" && tail -c "+$(($9 + 1))" "$draft"; } | head -c "$4" | tail -c "+$first" | sum)" ]
}

cut_to() {
	dd if=/dev/null of="$path" bs=1 seek="$1" 2>/dev/null
}

# In the run's folder, when no command is running.
mend_all() {
	for scratch in "$PWD"/*.scratch; do
		[ ! -e "$scratch" ] || rm -rf "$scratch"
	done
	for note in "$PWD"/*.writing; do
		[ ! -e "$note" ] || (made= && mend) || return 1
	done
}
