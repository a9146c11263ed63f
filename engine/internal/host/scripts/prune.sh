# Empties the folder of $run, but for what keeps its plan from running twice and its controllers from going on.
# The mark comes before the look at the lock, and a claim locks before it looks, so one of the two sees the other.
set -e
[ -d "$dir/$run" ] || exit 0
cd "$dir/$run"
if [ ! -e pruned ]; then
	: >pruned
	case $(cat ../lock 2>/dev/null) in *"\"$run\""*) rm pruned && echo migrate:held >&2 && exit 1 ;; esac
	sync .
fi
for link in aside.*; do # to what the run has set aside, wherever they are
	kept=$(readlink "$link") || continue
	case $kept in /*.migrate-"$run" | /*.migrate-"$run".[0-9]*) [ ! -e "$kept" ] || find "$kept" -xdev -depth -delete ;; esac
done
find . -mindepth 1 -maxdepth 1 ! -name plan ! -name pruned ! -name forsaken -exec rm -rf {} +
