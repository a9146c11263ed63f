# GNU and BusyBox spell these one way, and the controller's macOS another.
sum() {
	if command -v sha256sum >/dev/null; then exec sha256sum; else exec shasum -a 256; fi
}
digest() { # sets $digest
	digest=$(sum <"$1") || return 1
	digest=${digest%% *}
}
describe() {
	stat -L -c '%a %u %g %s %U %G |%i %z' "$@" 2>/dev/null || stat -L -f '%Mp%Lp %u %g %z %Su %Sg |%i %Fc' "$@"
}
# Prints the inode and the time of the last change for each of its arguments that exists.
stamps() {
	stat -L -c '%i %z|%n' -- "$@" 2>/dev/null || [ -e /proc/self/stat ] || [ "$(stat -c x /)" = x ] ||
		stat -L -f '%i %Fc|%N' -- "$@" || :
}
# Keeps a login's language and time zone out of what the engine reads.
neutral() {
	export LC_ALL=C TZ=UTC0
}
refuse() {
	printf '%s\n' "$*" >&2
	exit 1
}
