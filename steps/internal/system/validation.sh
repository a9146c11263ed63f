# Runs $MIGRATE_VALIDATE on the input, as a draft of $FILE. The draft has the file's own path below $MIGRATE_SCRATCH,
# where each directory on the way has links to all else that the real one holds. So a relative include finds what it
# will find later, and no program that reads the real directory meets the draft.
set -e
exec >&2
case $FILE in /*) ;; *) FILE=${PWD%/}/$FILE ;; esac
trap 'rm -rf "$MIGRATE_SCRATCH"' EXIT
trap 'exit 129' HUP INT TERM PIPE
rm -rf "$MIGRATE_SCRATCH"
(
	umask 077
	mkdir "$MIGRATE_SCRATCH"
	real= rest=${FILE#/}
	while :; do
		name=${rest%%/*}
		if [ -r "$real/" ]; then
			find "$real/" -mindepth 1 -maxdepth 1 -exec sh -c 'ln -s "$@" "$0"' "$MIGRATE_SCRATCH$real/" {} + || :
		fi </dev/null 2>/dev/null
		real=$real/$name
		rm -f "$MIGRATE_SCRATCH$real" # a link, through which the real one would be written
		[ "$name" != "$rest" ] || break
		mkdir "$MIGRATE_SCRATCH$real"
		rest=${rest#*/}
	done
	cat >"$MIGRATE_SCRATCH$FILE"
	set -- $MIGRATE_SHAPE $(wc -c <"$MIGRATE_SCRATCH$FILE")
	[ "$2" = "$3" ] || { echo "the draft did not arrive whole" && exit 1; }
	chmod "$1" "$MIGRATE_SCRATCH$FILE"
)
FILE=$MIGRATE_SCRATCH$FILE
(eval "$MIGRATE_VALIDATE") </dev/null
