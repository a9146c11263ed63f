# Gives up the lock if $run holds it, and notes in the history whether changes of the run stand.
# The token stays good, so that the journal's last record can follow. With none, no claim has shown the host to be quiet.
set -e
if [ -n "$token" ] && [ -d "$dir/$run" ] && [ ! -e "$dir/$run/owner.$token" ]; then
	echo migrate:shut-out >&2 && exit 1
fi
unmoved
if [ -z "$token" ] && [ -d "$dir/$run" ]; then
	cd "$dir/$run"
	rm -f owner.*
	! running >/dev/null || { echo migrate:busy >&2 && exit 1; }
fi
for notice in "/var/tmp/migrate-lock.$run" "/tmp/migrate-lock.$run"; do
	[ -z "$system" ] || [ ! -e "$notice" ] || rm -f "$notice"
done
[ -d "$dir" ] || exit 0
cd "$dir"
[ "$how" != erase ] || rm -f "./$run"/private.*
[ "$how" != erase ] || rmdir "./$run" 2>/dev/null || true
case $(cat lock 2>/dev/null) in *"\"$run\""*) ;; *) exit 0 ;; esac
if [ -n "$stands" ] || [ -e history ]; then
	{
		if [ -e history ]; then
			while read -r other; do [ "$other" = "$run" ] || echo "$other"; done <history
		fi
		[ -z "$stands" ] || echo "$run"
	} >.history
	sync .history
	mv .history history
fi
case $how in
erase) rm -rf "./$run" ;;
forsake) mkdir -p "$run" && : >"$run/forsaken" && rm -f "$run"/owner.* ;;
esac
rm lock
sync .
