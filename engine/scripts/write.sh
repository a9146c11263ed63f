# Replaces, restores or removes $path, provided that its digest is still $old.
set -e
case $path in */*) ;; *) path=./$path ;; esac
folder=${path%/*}
draft=$folder/.${path##*/}.migrate folder=${folder:-/} digest=
[ ! -e "$path" ] || digest "$path"
found=$digest
[ "$found" = "$old" ] || refuse "someone else changed it just now"

# A process costs far more than a test.
discard() {
	if [ -e "$1" ] || [ -L "$1" ]; then rm -f "$1"; fi
}
if [ -n "$backup" ]; then
	backup=$MIGRATE_RUN_DIR/$backup
	if [ ! -e "$backup" ] && [ ! -L "$backup" ]; then
		discard "$backup.part"
		cp -a "$path" "$backup.part"
		mv "$backup.part" "$backup"
	fi
	[ -L "$backup" ] || sync "$backup" "$MIGRATE_RUN_DIR"
fi

tidy() {
	while [ -n "$prune" ] && rmdir "$folder" 2>/dev/null && [ "$folder" != "$prune" ]; do
		folder=$(dirname "$folder")
	done
}
if [ -n "$remove" ]; then
	rm -f "$path"
	sync "$folder"
	tidy
	exit
fi

[ -d "$folder" ] || (umask 022 && mkdir -p "$folder")
trap 'discard "$draft"; tidy' EXIT
discard "$draft"
umask 077
# Starting from a copy keeps the security label, ACL and other attributes.
if [ -n "$restore" ]; then
	cp -a "$MIGRATE_RUN_DIR/$restore" "$draft"
	if [ -L "$draft" ]; then
		mv "$draft" "$path"
		exit
	fi
	touch "$draft"
else
	if [ -n "$found" ]; then
		cp -a "$path" "$draft"
		[ -w "$draft" ] || chmod u+w "$draft"
	fi
	cat >"$draft"
fi
digest "$draft"
[ "$digest" = "$new" ] || refuse "the new content did not arrive whole"

# A rename is atomic, but it would split a hard link, fail on a mounted file,
# and change the owner if we may not give the draft away.
in_place=
if [ -n "$found" ]; then
	set -- $(describe "$path")
	[ "$4" = 1 ] || in_place=yes
	ids=$2:$3
	set -- $(describe "$draft")
	[ "$2:$3" = "$ids" ] || chown "$ids" "$draft" 2>/dev/null || in_place=yes
fi
settle() {
	[ -z "$owner" ] || chown -- "$owner" "$1"
	[ "$1" = "$path" ] && [ "$mode" = "$old_mode" ] || chmod "$mode" "$1"
	sync "$1"
}
if [ -z "$in_place" ]; then
	settle "$draft"
	if said=$(mv -f "$draft" "$path" 2>&1); then
		sync "$folder"
		exit
	fi
	case $said in *[Bb]usy*) ;; *) refuse "$said" ;; esac
fi
cat "$draft" >"$path"
settle "$path"
