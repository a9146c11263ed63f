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
refuse() {
	printf '%s\n' "$*" >&2
	exit 1
}
