# Prints the lock's holder, or an empty line, and then the runs whose journal the host keeps.
if [ -e "$dir/lock" ]; then cat "$dir/lock" || exit; else echo; fi
for copy in "$dir"/*/"$migrate_copy"; do
	[ -e "$copy" ] || continue
	copy=${copy%/*}
	echo "${copy##*/}"
done
