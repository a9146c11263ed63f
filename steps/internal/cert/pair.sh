# Replaces $KEY and $CERT with $NEW_KEY and $NEW_CERT, provided that their digests are still $KEY_SUM and $CERT_SUM.
#
# No rename changes two files. So each first becomes a link to its own content, by way of one more link, "now",
# whose rename changes both. Then they become files again. They are a pair at every moment, also after a crash.
set -e
unchanged() {
	sum=$(sha256sum <"$1")
	[ "${sum%% *}" = "$2" ] || { echo "someone else changed $1 just now" >&2; exit 1; }
}
# Holds if another name or a mount would keep the old file after a rename, or if the login cannot rename it.
pinned() {
	[ "$(stat -c %h "$1")" = 1 ] && [ -w "${1%/*}/" ] || return 0
	[ -O "$1" ] || [ "$(id -u)" = 0 ] || return 0
	grep -hsF "/${1##*/} " /proc/[0-9]*/mountinfo | {
		while read -r _ _ _ source point _; do
			case $1 in "$point" | *"$source") exit 0 ;; esac
		done
		exit 1
	}
}
# The drafts' receipts become those of the files, which a rollback goes by.
acknowledge() {
	for receipt in "$KEY_RECEIPT" "$CERT_RECEIPT"; do
		[ -z "$receipt" ] || mv -f "$MIGRATE_RUN_DIR/$receipt.draft" "$MIGRATE_RUN_DIR/$receipt"
	done
	sync "$MIGRATE_RUN_DIR"
}
# Gives file $1 at least $2 bytes. Blank lines mean nothing in PEM, so a full disk does no harm here.
pad() {
	missing=$(($2 - $(stat -c %s "$1")))
	[ "$missing" -le 0 ] || head -c "$missing" /dev/zero | tr '\0' '\n' >>"$1"
}
if pinned "$KEY" || pinned "$CERT"; then
	unchanged "$KEY" "$KEY_SUM"
	unchanged "$CERT" "$CERT_SUM"
	acknowledge
	key_size=$(stat -c %s "$NEW_KEY") cert_size=$(stat -c %s "$NEW_CERT")
	pad "$KEY" "$key_size"
	pad "$CERT" "$cert_size"
	cat "$NEW_KEY" 1<>"$KEY"
	cat "$NEW_CERT" 1<>"$CERT"
	truncate -s "$key_size" "$KEY"
	truncate -s "$cert_size" "$CERT"
	sync "$KEY" "$CERT"
	exec rm "$NEW_KEY" "$NEW_CERT"
fi

# The stage is beside the key, whose folder may be all that keeps it private.
name=.${KEY##*/}.pair
stage=${KEY%/*}/$name
link() {
	target=$stage/now/$2
	[ "${1%/*}" != "${KEY%/*}" ] || target=$name/now/$2 # which also holds in a container
	draft=${1%/*}/.${1##*/}.next
	rm -f "$draft"
	ln -s "$target" "$draft"
	mv -f "$draft" "$1"
}
settle() {
	[ -L "$1" ] || return 0
	draft=${1%/*}/.${1##*/}.next
	rm -f "$draft"
	cp -a "$stage/now/$2" "$draft"
	sync "$draft"
	mv -f "$draft" "$1"
}
finish() {
	settle "$CERT" cert
	settle "$KEY" key
	sync "${KEY%/*}/" "${CERT%/*}/"
	rm -rf "$stage" "$NEW_KEY" "$NEW_CERT"
}
rm -rf "$stage"
trap finish EXIT
trap 'exit 1' HUP INT PIPE TERM
mkdir -m 755 "$stage" "$stage/old" "$stage/new" "$stage/next"
cp -a "$KEY" "$stage/old/key"
cp -a "$CERT" "$stage/old/cert"
cp -a "$NEW_KEY" "$stage/new/key"
cp -a "$NEW_CERT" "$stage/new/cert"
ln -s old "$stage/now"
ln -s new "$stage/next/now"
sync "$stage"/old/* "$stage"/new/* "$stage/old" "$stage/new" "$stage"
unchanged "$KEY" "$KEY_SUM"
unchanged "$CERT" "$CERT_SUM"
link "$KEY" key
link "$CERT" cert
acknowledge
mv -f "$stage/next/now" "$stage/"
