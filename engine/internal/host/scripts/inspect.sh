# Prints the lock's holder, or an empty line. Then the runs whose changes stand,
# oldest first, and then each run that began here with the base of its plan.
if ! rival; then
	if [ -e "$dir/lock" ]; then cat "$dir/lock" || exit; else echo; fi
fi
[ ! -e "$dir/history" ] || cat "$dir/history" || exit
for plan in "$dir"/*/plan; do
	[ -r "$plan" ] && read -r base <"$plan" || continue
	plan=${plan%/*}
	echo "${plan##*/} $base"
done
