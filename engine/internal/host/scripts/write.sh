# Replaces, restores or removes $path, provided that it is still as it was read. The function content prints the new one.
# mend.sh finishes the job: after a failure as a trap, and otherwise in written.sh.
set -e
case $path in /*) ;; *) path=$PWD/$path ;; esac
folder=${path%/*}
stage=$folder/$stage note=$MIGRATE_RUN_DIR/$note
draft=$stage/new held=$stage.old made= brand_new=
backup=${backup:+$MIGRATE_RUN_DIR/$backup} restore=${restore:+$MIGRATE_RUN_DIR/$restore} receipt=${receipt:+$MIGRATE_RUN_DIR/$receipt}

# A process costs far more than a test.
discard() {
	for litter; do
		if [ -e "$litter" ] || [ -L "$litter" ]; then rm -rf "$litter"; fi
	done
}
# For a file that is not as it was read. The status says that it has not been touched.
changed() {
	echo "someone else changed it just now" >&2
	exit 75
}
still_old() {
	digest=
	[ ! -e "$path" ] || digest "$path"
	[ "$digest" = "$old" ] || changed
}

# The name by which the file was read may go through links, and one of those may lead elsewhere by now.
still_there() {
	if [ -n "$old" ]; then
		[ "$asked" -ef "$path" ] || changed
		if [ -L "$path" ]; then [ -n "$is_link" ] || changed; else [ -z "$is_link" ] || changed; fi
	elif [ -z "$prune" ]; then
		[ "${asked%/*}/" -ef "$folder/" ] && [ ! -L "$asked" ] || changed
	fi
}

# Whether a mount shows the file, here or in a container. A rename would fail, or leave that mount with the old content.
mounted() {
	set -- /proc/self/mountinfo
	[ -e "$1" ] || return
	previous=/proc/self
	for process in /proc/[0-9]*; do
		if [ "$process/ns/mnt" -ef /proc/self/ns/mnt ] || [ "$process/ns/mnt" -ef "$previous/ns/mnt" ]; then continue; fi
		set -- "$@" "$process/mountinfo"
		[ ! -e "$process/ns/mnt" ] || previous=$process
	done
	name=${path##*/}
	case $name in *[[:blank:]\\]*) name=${name##*[[:blank:]\\]} ;; *) name=/$name ;; esac # the kernel escapes those
	mounts=$(grep -HsF -e "$name " -e "$name//deleted " "$@") || :
	[ -n "$mounts" ] || return
	printf '%s\n' "$mounts" | {
		while read -r table _ _ source target _; do
			case $source$target in *\\*) source=$(unescape "$source") target=$(unescape "$target") ;; esac
			root=${table%/mountinfo:*}/root
			if [ -e "$root$target" ]; then
				[ ! "$root$target" -ef "$path" ] || exit 0
			else # this login may not look there
				case $path in *"$source") exit 0 ;; esac
			fi
		done
		exit 1
	}
}
unescape() {
	printf "$(printf %s "$1" | sed 's/%/%%/g')"
}

# For a file that must stay the same file. It grows first: then a full disk damages nothing, and an append lands after it.
rewrite() {
	if [ -z "$backup" ] || ! ln "$backup" "$note.old" 2>/dev/null; then
		cp -a "$path" "$note.part"
		still_old
		mv "$note.part" "$note.old"
	fi
	sync "$note.old" "$MIGRATE_RUN_DIR"
	if [ "$((0$mode & 0$old_mode))" != "$((0$old_mode))" ]; then chmod "$(printf %o "$((0$mode & 0$old_mode))")" "$path"; fi
	if [ -n "$owner" ] && [ "$owner" != "$old_ids" ]; then chown -- "$owner" "$path"; fi
	digest "$path"
	[ "$digest" = "$old" ] || give_way
	if [ "$size" -gt "$old_size" ]; then grow "$((size - old_size))"; fi
	cat "$draft" 1<>"$path"
	if [ "$size" -lt "$old_size" ]; then shrink; fi
	carry "$draft" "$path" || [ "$((0$mode & 0$old_mode & 0777))" = "$((0$mode))" ] || chmod "$mode" "$path"
	sync "$path"
	made=yes
}
give_way() {
	rm "$note.old"
	[ "$mode" = "$old_mode" ] || chmod "$old_mode" "$path"
	[ -z "$owner" ] || chown "$old_ids" "$path"
	refuse "someone else changed it just now"
}
grow() {
	tail -c "$1" "$draft" >>"$path"
	ours=$(tail -c "$1" "$draft" | sum)
	[ "$(head -c "$size" "$path" | tail -c "$1" | sum)" != "$ours" ] || return 0
	# An append came first.
	set -- "$1" $(measure "$path")
	[ "$(head -c "$5" "$path" | tail -c "$1" | sum)" = "$ours" ]
	cut_to "$(($5 - $1))"
	give_way
}
shrink() {
	tail -c "+$((old_size + 1))" "$path" >"$note.part"
	cut_to "$size"
	[ ! -s "$note.part" ] || cat "$note.part" >>"$path"
}

# Under SELinux, what is new has the label of its folder, and not yet that of its name.
relabel() {
	! command -v restorecon >/dev/null || restorecon -R "$1" 2>/dev/null || :
}

# Makes $draft, and sets $in_place if it cannot stand in for the file.
prepare() {
	if [ ! -d "$folder/" ]; then
		[ -z "$migrate_unsynced" ] || sync "$migrate_unsynced"
		outermost=$folder
		while [ ! -d "$(dirname "$outermost")" ]; do outermost=$(dirname "$outermost"); done
		(umask 022 && mkdir -p "$folder")
		relabel "$outermost"
	fi
	# Nobody else may open the draft before it has its mode. The folder's group is handed down.
	if [ -g "$folder/" ]; then mkdir -m 2700 "$stage"; else mkdir -m 700 "$stage"; fi
	model=${restore:-${old:+$path}} twin=
	if [ -n "$restore" ]; then
		find_twin "$restore" "$path"
		if [ -n "$twin" ] && digest "$twin" && [ "$digest" = "$new" ] && [ "$(measure "$twin" | cut -d ' ' -f 1,2)" = "$mode $owner" ]; then
			ln "$twin" "$draft" 2>/dev/null || :
		fi
		[ -e "$draft" ] || cat "$restore" >"$draft"
		digest "$draft"
		[ "$digest" = "$new" ] || refuse "the new content did not arrive whole"
	elif [ -z "$old" ] && [ "$((0$mode & 044))" = "$((044))" ]; then
		umask 022 # which mostly spares the chmod
		content >"$draft"
		umask 077
	else
		content >"$draft"
	fi

	set -- $(measure "$draft" ${old:+"$path"})
	size=$4 old_size=${9-}
	[ "$size" = "$new_size" ] || refuse "the new content did not arrive whole"
	[ -n "$model$owner" ] || [ "$((0$1))" != "$((0$mode))" ] || return 0
	if [ -n "$old" ]; then
		[ "$((0$6)) $7" = "$((0$old_mode)) $old_ids" ] || changed
		if [ "$8" != 1 ] || mounted; then in_place=yes; fi
	fi
	[ ! "$twin" -ef "$draft" ] || return 0
	if [ -n "$old" ] && [ "$2" != "$old_ids" ]; then chown "$old_ids" "$draft" 2>/dev/null || in_place=yes; fi
	if [ -n "$owner" ] && [ "$owner" != "${7-$2}" ]; then chown -- "$owner" "$draft"; fi
	if [ -n "$model" ] && carry "$model" "$draft"; then
		[ -n "$restore" ] || [ "$mode" != "$old_mode" ] || return 0
	elif [ -n "$old" ] && [ -n "$(attributes "$path")" ]; then
		in_place=yes
	fi
	chmod "$mode" "$draft"
}

# A copy cannot bring back the file's other names, so it keeps one of its own, or else what it takes to find them.
# $1 is their number, and $2 the inode.
keep_identity() {
	[ -n "$backup" ] && [ ! -L "$path" ] || return 0
	discard "$backup.link" "$backup.inode"
	! ln "$path" "$backup.link" 2>/dev/null || return 0
	[ "$1" != 1 ] || [ -e "$MIGRATE_RUN_DIR/linked.$2" ] || return 0
	true >"$MIGRATE_RUN_DIR/linked.$2"
	echo "$1 $2" >"$backup.inode"
}

discard "$held" "$stage"
trap 'mend; leave' EXIT
trap : PIPE # with the connection lost, a refusal must still get to mend
printf '%s\n' "$path" "$stage" "$old" "$new" "$old_mode" "$old_ids" "$receipt" "$void" "$prune" end >"$note" 2>/dev/null ||
	refuse "No space left on device for $note"
umask 077
[ -z "$asked" ] || still_there

# The file is checked after it has been copied, so the copy is of what was read.
if [ -n "$backup" ] && [ ! -e "$backup" ] && [ ! -L "$backup" ]; then
	[ -e "$path" ] || changed
	cp -a "$path" "$note.part"
	still_old
	mv "$note.part" "$backup"
else
	still_old
fi
set -- "$note" "$MIGRATE_RUN_DIR" ${migrate_unsynced:+"$migrate_unsynced"}
[ -z "$backup" ] || [ -L "$backup" ] || set -- "$@" "$backup"
[ ! -e "$MIGRATE_RUN_DIR/files.key" ] || set -- "$@" "$MIGRATE_RUN_DIR/files.key"

if [ -n "$remove" ]; then
	sync "$@"
	set -- $(measure "$path")
	[ "$((0$1)) $2" = "$((0$old_mode)) $old_ids" ] || changed
	keep_identity "$3" "$5"
	mv "$path" "$held"
	return
fi
if [ -L "$restore" ]; then
	sync "$@"
	mkdir -p "$stage"
	cp -a "$restore" "$draft"
	mv -f "$draft" "$path"
	made=yes
	return
fi

in_place=
prepare
sync "$@" "$draft"
if [ -z "$old" ]; then
	[ -n "$restore" ] || brand_new=yes
	# Unlike a rename, a link never replaces what someone has made meanwhile.
	if ! ln "$draft" "$path" 2>/dev/null; then
		[ ! -e "$path" ] || refuse "someone else changed it just now"
		mv "$draft" "$path"
	fi
	made=yes
	[ -n "$restore" ] || relabel "$path"
elif [ -z "$in_place" ] && ln "$path" "$held" 2>/dev/null; then
	[ "$held" -ef "$path" ] || still_old # overlayfs can give two names of one file different inodes
	mv -f "$draft" "$path"
else
	rewrite
fi
if [ -n "$restore" ]; then
	discard "$restore.link"
	if [ -s "$restore.inode" ]; then printf '%s\n' "$path" >"$MIGRATE_RUN_DIR/linked.$inode"; fi
fi
