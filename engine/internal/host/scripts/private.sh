# Stores its input as $file, in a run's directory.
set -e
[ -d "${file%/*/*}" ] || (umask 022 && mkdir -p "${file%/*/*}")
umask 077
[ -d "${file%/*}" ] || mkdir "${file%/*}"
cat >"$file"
sync "$file" "${file%/*}"
