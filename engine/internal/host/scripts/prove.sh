# If $known is set, goes on only on the machine that $run has claimed under this name.
# Format 1 left no name on a host that kept no copy of the journal, so there a run's folder with no name in it will do.
[ ! -e "$dir/$run/pruned" ] || { echo migrate:pruned >&2 && exit 1; }
if [ -n "$known" ] && [ ! -e "$dir/$run/$name_file" ] && [ ! -e "$dir/$run/$migrate_copy" ]; then
	for trace in "$dir/$run"/host.* "$dir/$run"/journal.*; do
		[ -s "$dir/$run/plan" ] && [ ! -e "$trace" ] || { echo migrate:stranger >&2 && exit 1; }
	done
fi
