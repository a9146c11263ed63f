# Says how far the move of $FROM has come.
refuse() {
	printf 'state refused\nwhy %s\n' "$*"
	exit
}
printf 'from %s\nto %s\n' "$FROM" "$TO"
[ ! -e "$MARK" ] || echo begun yes
for stale in "$old".[0-9]*; do [ ! -d "$stale" ] || printf 'stale %s\n' "$stale"; done

cp --version 2>/dev/null | grep -q GNU || echo cp plain

if ! exists "$FROM" && is_directory "$TO" && is_empty "$TO" && ! ls -d "$FROM".migrate-* >/dev/null 2>&1; then
	refuse "there is no $FROM, and $TO is empty. Check the paths, and that their disks are mounted"
elif is_directory "$TO" && { ! exists "$FROM" || [ "$FROM" -ef "$TO" ]; } && [ ! -e "$copy" ]; then
	if $LINK && ! exists "$FROM"; then echo state unlinked; else echo state done; fi
elif [ -e "$copy" ] && ! exists "$FROM" && is_set_aside; then
	echo state copied
elif [ -e "$copy" ] && ! exists "$FROM"; then
	refuse "$FROM has gone while it was being copied, and $copy may be half made. Put it back or mount its disk"
elif ! exists "$FROM"; then
	refuse "there is no $FROM, and no $TO. Check the paths"
elif ! is_directory "$FROM"; then
	refuse "$FROM is a link or a file. Give the path of the directory itself"
elif is_directory "$TO" && is_empty "$FROM" && ! is_empty "$TO" && ! $LINK; then
	echo state done
elif exists "$old"; then
	refuse "$FROM has been made again since it was set aside as $old. Move the new one away"
elif exists "$TO" && ! { is_directory "$TO" && is_empty "$TO"; }; then
	refuse "$TO is there already, and is no empty directory. Move it away, or give another path"
elif [ -n "$(mounts_in "$TO")" ]; then
	refuse "$TO is a mount point. Give a directory in it, such as $TO/${FROM##*/}"
elif [ -n "$(mounts_in "$FROM")" ]; then
	refuse "$(mounts_in "$FROM" | head -n 1) is a mount point, which cannot be set aside. Move the directories in it, or unmount it first"
else
	echo state ready
fi
