# Stands in for claim.sh, and leaves the lock as it is.
set -e
echo
[ -d "$dir" ] || (umask 022 && mkdir -p "$dir")
room "$dir"
[ -d "$dir/$run" ] || mkdir -m 700 "$dir/$run"
cd "$dir/$run"
