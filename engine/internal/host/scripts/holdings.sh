# Prints the kibibytes and the name of each run's folder that has more in it than prune.sh leaves.
cd "$dir" 2>/dev/null || exit 0
for folder in */; do
	for file in "$folder"*; do
		case ${file#"$folder"} in plan | pruned | forsaken | '*') continue ;; esac
		set -- "${folder%/}"
		for link in "$folder"aside.*; do [ ! -d "$link" ] || set -- "$@" "$link/"; done
		sizes=$(du -skc -- "$@") || exit
		printf '%s\t%s\n' "$(printf '%s\n' "$sizes" | tail -n 1 | cut -f 1)" "$1"
		break
	done
done
