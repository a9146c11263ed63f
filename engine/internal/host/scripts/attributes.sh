# What a file has besides its content.

# Prints five words for each file: mode, owner, number of links, size and identity. It needs a shell to itself.
measure() {
	[ ! -e /proc/self/stat ] || exec stat -L -c '%a %u:%g %h %s %d.%i' "$@"
	stat -L -c '%a %u:%g %h %s %d.%i' "$@" 2>/dev/null || stat -L -f '%Mp%Lp %u:%g %l %z %d.%i' "$@"
}

# Prints a file's ACL, capabilities and extended attributes. A host that can set them has the program that shows them.
attributes() {
	if command -v getfacl >/dev/null; then getfacl -cnpsE "$1" 2>/dev/null || :; fi
	[ -z "${brand_new-}" ] || return 0 # it can only have inherited an ACL
	if command -v getcap >/dev/null; then
		listed=$(getcap "$1" 2>/dev/null) || :
		[ -z "$listed" ] || printf 'capabilities:%s\n' "${listed#"$1"}"
	fi
	if command -v getfattr >/dev/null; then
		listed=$(getfattr -d -m '^(user|trusted)\.' --absolute-names "$1" 2>/dev/null) || :
		[ -z "$listed" ] || printf '%s\n' "${listed#*
}"
	fi
}

# Gives $2 the mode, ACL, label and capabilities of $1. A write or a chown drops the last. Only GNU's cp can.
carry() {
	cp --attributes-only --preserve=all --no-preserve=timestamps,links,ownership "$1" "$2" 2>/dev/null
}

# Sets $twin to another name of the removed file that $1 is the backup of, if there is one. $2 is where it was.
# If the run has removed several of its names, linked.INODE holds the one that has come back.
find_twin() {
	twin=$1.link
	[ ! -e "$twin" ] || return 0
	twin=
	[ -s "$1.inode" ] || return 0
	read -r links inode <"$1.inode"
	[ ! -s "${1%/*}/linked.$inode" ] || read -r twin <"${1%/*}/linked.$inode"
	[ ! -f "$twin" ] || return 0
	twin= around=$2
	[ "$links" != 1 ] || return 0
	while [ -z "$twin" ] && [ -n "$around" ]; do # nearby first, because a whole disk takes long
		around=${around%/*}
		[ -d "$around/" ] || continue
		[ "$(stat -c %d "$around/" 2>/dev/null)" = "${inode%.*}" ] || break
		twin=$(find "$around/" -xdev -type f -inum "${inode#*.}" 2>/dev/null | head -n 1)
	done
}
