# Takes the host's lock for $run, and prints its holder. It goes on, in the run's folder, only if that is $run.
set -e
[ -d "$dir" ] || (umask 022 && mkdir -p "$dir")
cd "$dir"
! rival || exit 0
[ ! -e "$run/forsaken" ] || { echo migrate:shut-out >&2 && exit 1; }
unmoved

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
case $current in
"$holder") ;;
*"\"$run\""*) draft && mv ".lock.$$" lock ;; # another operator has the run now
*) exec printf '%s\n' "$current" ;;
esac
# Two logins each show their claim before they look again, so at least one of them sees the other.
if [ -n "$notice" ] && [ ! -s "$notice" ]; then
	rm -f "$notice"
	(umask 022 && set -C && printf '%s\n' "$holder" >"$notice")
fi
! rival || exit 0
printf '%s\n' "$current"

[ -d "$run" ] || mkdir -m 700 "$run"
cd "$run"
[ ! -e pruned ] || { echo migrate:pruned >&2 && exit 1; }
[ -s plan ] || echo "$base" >plan
[ -e "$name_file" ] || { : >"$name_file" && sync .; }
