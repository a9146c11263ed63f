# Prints, each followed by $field_end: the fields of locate, and a line of metadata for the file and for each folder above it.
# Then its content. It needs a shell to itself.
read_file() {
	locate "$1" || refuse "$why"
	set -e
	set -- ${exists:+"$path"}
	above=$folder closed=
	while [ -n "$above" ]; do
		if [ -e "$above" ]; then set -- "$@" "$above"; else closed=yes; fi
		above=${above%/*}
	done
	describe "$@" /
	[ -z "$closed" ] || echo 0 # a folder that is out of reach counts as closed
	printf %s "$field_end"
	[ -z "$exists" ] || exec cat "$path"
}

# Is read_file for several, with two processes in all. For each it prints the fields of locate and its number of lines,
# which is 0 if it is left out. Then come all the lines as one field, and then a heading and the first $most bytes
# of each file. The arguments are the only list that a shell has, so each loop replaces them with the next one.
read_files() {
	start=$PWD
	for name; do
		shift
		others=$#
		cd "$start" || exit
		if ! locate "$name"; then
			printf "%s$field_end" '' '' '' ''
		elif [ -e "$folder/" ]; then
			set -- "$@" ${exists:+"$real"}
			while [ -n "$folder" ]; do
				set -- "$@" "$folder"
				folder=${folder%/*}
			done
			set -- "$@" /
		fi
		printf "%s$field_end" $(($# - others))
	done
	[ $# = 0 ] || describe "$@" || exit
	printf %s "$field_end"
	for name; do
		shift
		[ -d "$name" ] || set -- "$@" "$name"
	done
	[ $# != 0 ] || exit 0
	echo # so that the first heading is like the others
	exec head -c "$most" "$@" /dev/null # whose heading ends the last file
}

# Prints, each followed by $field_end: the real path of $1, the outermost missing folder, "link" if the path is one, and "file"
# if it exists. The path has a slash. Those that are printed may have too many, and "./".
# It sets $real, $exists, $path to a way there, and $folder to the nearest one that exists. Or it fails, and sets $why.
locate() {
	path=$1 exists= missing= link=
	parent=${path%/*} rest=${path##*/}
	if [ -e "$path" ]; then
		exists=file
		[ -f "$path" ] || because "it is not a regular file" || return
		[ -r "$path" ] || because "permission denied. Log in as a user who may read it, or set sudo = true in the inventory" || return
	else
		[ ! -L "$path" ] || because "it is a link to a file that does not exist" || return
		while [ ! -e "${parent:-/}" ]; do
			missing=${parent##*/} parent=${parent%/*}
			rest=$missing/$rest
		done
		[ -d "${parent:-/}" ] || because "$parent is not a directory" || return
		[ -x "$parent/" ] || because "permission denied in $parent. Log in as a user who may enter it, or set sudo = true in the inventory" || return
	fi
	if [ -L "$path" ]; then
		real=$(readlink -f "$path") || because "its link cannot be followed" || return
		link=link folder=${real%/*}
	else
		cd -P "$parent/" || because "$parent cannot be entered" || return
		path=./$rest real=$PWD/$rest folder=$PWD
	fi
	printf "%s$field_end" "$real" "${missing:+$PWD/$missing}" "$link" "$exists"
}
because() {
	why=$1
	return 1
}
