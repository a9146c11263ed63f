# Takes the host's lock for $run, and prints its holder. It goes on, in the run's folder, only if that is $run.
set -e
[ -d "$dir" ] || (umask 022 && mkdir -p "$dir")
cd "$dir"
if [ "$dir" != "$system" ] && [ -z "${MIGRATE_HOST_DIR-}" ] && [ -n "$system" ] && [ -r "$system/lock" ]; then
	exec cat "$system/lock"
fi
[ ! -e "$run/forsaken" ] || { echo migrate:shut-out >&2 && exit 1; }
if [ -n "$size" ] && [ -e "$run/$migrate_copy" ] && [ "$(wc -c <"$run/$migrate_copy")" -ne "$size" ]; then
	echo migrate:moved >&2 && exit 1
fi

room "$dir"
draft() {
	trap 'rm -f "$dir/.lock.$$"' EXIT
	(umask 022 && printf '%s\n' "$holder" >".lock.$$")
	sync ".lock.$$"
}
if [ ! -e lock ]; then
	draft
	ln ".lock.$$" lock 2>/dev/null || [ -e lock ]
	sync .
fi
current=$(cat lock)
printf '%s\n' "$current"
case $current in
"$holder") ;;
*"\"$run\""*) draft && mv ".lock.$$" lock ;; # another operator has the run now
*) exit ;;
esac

[ -d "$run" ] || mkdir -m 700 "$run"
cd "$run"
[ -s plan ] || echo "$base" >plan
