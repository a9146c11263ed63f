# Prints the kibibytes and the name of each run's folder that has more in it than prune.sh leaves.
cd "$dir" 2>/dev/null || exit 0
for folder in */; do
	for file in "$folder"*; do
		case ${file#"$folder"} in plan | pruned | forsaken | '*') continue ;; esac
		du -sk -- "${folder%/}" || exit
		break
	done
done
