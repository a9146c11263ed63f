# Prints, each ended by NUL: the real path of $1, the outermost missing folder, "link" if the path is one, "file" if
# it exists, and a line of metadata for it and for each folder above it. Then its content, or the first $most bytes.
# The path has a slash. Those that are printed may have too many, and "./". It needs a shell to itself.
read_file() {
	set -e
	path=$1
	parent=${path%/*} rest=${path##*/}
	if [ -e "$path" ]; then
		[ -f "$path" ] || refuse "it is not a regular file"
		[ -r "$path" ] || refuse "permission denied. Log in as a user who may read it, or set sudo = true in the inventory"
		if [ -L "$path" ]; then
			real=$(readlink -f "$path")
			printf '%s\0\0link\0file\0' "$real"
		else
			cd -P "$parent/"
			path=./$rest real=$PWD/$rest
			printf '%s\0\0\0file\0' "$real"
		fi
		survey "${real%/*}" "$path"
		[ -z "$most" ] || exec head -c "$most" "$path"
		exec cat "$path"
	fi
	[ ! -L "$path" ] || refuse "it is a link to a file that does not exist"
	missing=
	while [ ! -e "${parent:-/}" ]; do
		missing=${parent##*/} parent=${parent%/*}
		rest=$missing/$rest
	done
	[ -d "${parent:-/}" ] || refuse "$parent is not a folder"
	[ -x "$parent/" ] || refuse "permission denied in $parent. Log in as a user who may enter it, or set sudo = true in the inventory"
	cd -P "$parent/"
	printf '%s\0%s\0\0\0' "$PWD/$rest" "${missing:+$PWD/$missing}"
	survey "$PWD"
}

# Describes the files after $1, then folder $1 and those above it. A folder that is out of reach counts as closed.
survey() {
	above=$1 closed=
	shift
	while [ -n "$above" ]; do
		if [ -e "$above" ]; then set -- "$@" "$above"; else closed=yes; fi
		above=${above%/*}
	done
	describe "$@" /
	[ -z "$closed" ] || echo 0
	printf '\0'
}
