set -e
export LC_ALL=C
fail() {
	printf '%s\n' "$*" >&2
	exit 1
}
exists() {
	[ -e "$1" ] || [ -L "$1" ]
}
# Prints the outermost directory above $1 that does not exist.
missing_above() {
	outermost=
	while set -- "$(dirname "$1")" && ! exists "$1"; do outermost=$1; done
	printf %s "$outermost"
}
# Prints $1 as an absolute path with no link above it. It need not exist.
locate() {
	case $1 in /*) ;; *) set -- "$PWD/$1" ;; esac
	rest=${1##*/}
	while set -- "$(dirname "$1")" && [ ! -d "$1" ]; do rest=${1##*/}/$rest; done
	above=$(cd "$1" && pwd -P)
	printf %s "${above%/}/$rest"
}
# Under SELinux, what is new has the label of its folder, and not yet that of its name.
relabel() {
	! command -v restorecon >/dev/null || restorecon -R "$1" 2>/dev/null || :
}
make_parents() {
	set -- "$1" "$(missing_above "$1")"
	(umask 022 && mkdir -p "${1%/*}/")
	[ -z "$2" ] || relabel "$2"
}
# Removes the empty directories above $1, up to and including $2.
remove_parents() {
	while [ -n "$2" ] && [ "$1" != "$2" ] && set -- "${1%/*}" "$2" && { rmdir "$1" 2>/dev/null || ! exists "$1"; }; do :; done
}
# Gives $1 the owner $IDS and the mode $MODE, where those are set. Five digits also clear a directory's special bits.
set_attributes() {
	[ -z "$IDS" ] || [ "$(stat -c %u:%g "$1")" = "$IDS" ] || chown -h "$IDS" "$1"
	[ -z "$MODE" ] || chmod "0$MODE" "$1"
}
is_empty() {
	[ -z "$(ls -A "$1" | grep -vxF lost+found)" ]
}
# Prints the mount points at or below $1.
mounts_in() {
	[ ! -e /proc/self/mountinfo ] || cut -d ' ' -f 5 /proc/self/mountinfo | sed 's/\\040/ /g' | while IFS= read -r point; do
		case $point in "$1" | "$1"/*) printf '%s\n' "$point" ;; esac
	done
}
# Has migrate prune remove $1.
keep_until_pruned() {
	ln -sfn "$1" "$MIGRATE_RUN_DIR/aside.$(printf %s "$1" | sha256sum | cut -c 1-16)"
}
