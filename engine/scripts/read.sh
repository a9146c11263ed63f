# Prints, each ended by NUL: the real path, the outermost missing folder, "link"
# if the path is one, and the metadata if the file exists. Then its content.
# The path has a slash. Those that are printed may have too many, and "./".
set -e
parent=${path%/*} rest=${path##*/}
if [ -e "$path" ]; then
	[ -f "$path" ] || refuse "it is not a regular file"
	[ -r "$path" ] || refuse "permission denied. Log in as a user who may read it, or set sudo = true in the inventory"
	if [ -L "$path" ]; then
		printf '%s\0\0link\0' "$(readlink -f "$path")"
	else
		cd -P "$parent/"
		path=./$rest
		printf '%s\0\0\0' "$PWD/$rest"
	fi
	describe "$path"
	printf '\0'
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
