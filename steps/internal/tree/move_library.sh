# The data is never in use under two names, and only a copy that is known to be a duplicate is removed.
# Until $FROM has been set aside, $copy may be half made. From then on, $copy or else $TO is the data.
FROM=$(locate "$FROM") TO=$(locate "$TO")
old=$FROM$SUFFIX copy=$TO$SUFFIX.part back=$FROM$SUFFIX.back

is_directory() {
	[ -d "$1" ] && [ ! -L "$1" ]
}
is_set_aside() {
	[ -d "$old" ] || [ -d "$back" ]
}
# Prints a digest of the names, attributes and content below $1. A failure spoils it.
listing() (
	cd "$1"
	each() {
		run=$1 && shift
		{ find . "$@" -print0 || printf 'no such file\0'; } | { sort -z || printf 'no such file\0'; } |
			xargs -0 -r sh -c "$run" sh || echo "failed in $PWD"
	}
	{
		each 'stat -c "%N %f %u %g" "$@"'
		each 'stat -c "%n %Y" "$@" && sha256sum "$@"' -type f
	} | sha256sum
)
require_unused() {
	users=$({
		ls -ld /proc/[0-9]*/cwd /proc/[0-9]*/exe 2>/dev/null
		find /proc/[0-9]*/fd -mindepth 1 -maxdepth 1 -exec ls -ld {} + 2>/dev/null
		grep -HsF " $1/" /proc/[0-9]*/maps
	} | sed 's|$|/|' | grep -F " $1/" | sed -n 's|^[^/]*/proc/\([0-9]*\)/.*|\1|p' | sort -u)
	for pid in $users; do
		fail "$1 is in use by the process $pid ($(cat "/proc/$pid/comm")). Stop that in an earlier step"
	done
}
# Makes $2 a proven copy of $1.
duplicate() {
	rm -rf "$2"
	need=$(du -sk "$1" | cut -f 1) room=$(df -Pk "${2%/*}/" | awk 'NR == 2 { print $4 }')
	[ "$need" -le "$room" ] || fail "$1 holds $((need / 1024)) MiB, and ${2%/*} has room for $((room / 1024)) MiB"
	cp -a "$1" "$2" || { rm -rf "$2" && fail "cannot copy $1 to ${2%/*}"; }
	sync -f "$2" 2>/dev/null || sync
	if [ "$(listing "$1")" != "$(listing "$2")" ]; then
		rm -rf "$2"
		fail "the copy of $1 differs from it. Either something is writing there, or ${2%/*} cannot keep its owners and modes"
	fi
	require_unused "$1"
}
