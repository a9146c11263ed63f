# GNU and BusyBox spell these one way, and the controller's macOS another.
digest() { # sets $digest
	if command -v sha256sum >/dev/null; then digest=$(sha256sum <"$1"); else digest=$(shasum -a 256 <"$1"); fi || return
	digest=${digest%% *}
}
describe() {
	stat -L -c '%a %u %g %h %U %G' "$@" 2>/dev/null || stat -L -f '%Mp%Lp %u %g %l %Su %Sg' "$@"
}
refuse() {
	printf '%s\n' "$*" >&2
	exit 1
}
