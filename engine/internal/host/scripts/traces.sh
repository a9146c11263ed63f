# Prints, each ended by NUL: "made" if $receipt exists, "backup" if $backup does, the attributes of $path now,
# after the write and before it. Then another name of the removed file, if it has one.
for note in "$run"/*.writing; do
	[ -s "$note" ] && read -r written <"$note" && [ "$written" = "$path" ] || continue
	refuse "a write of it was cut short, and is not fixed yet. To have that done: migrate resume, or migrate rollback"
done
[ -z "$receipt" ] || [ ! -e "$run/$receipt" ] || printf made
printf '\0'
[ -z "$backup" ] || { [ ! -e "$run/$backup" ] && [ ! -L "$run/$backup" ]; } || printf backup
printf '\0'
[ ! -f "$path" ] || attributes "$path"
printf '\0'
[ ! -f "$run/$receipt" ] || [ ! -s "$run/$receipt" ] || cat "$run/$receipt"
printf '\0'
[ ! -f "$run/$backup" ] || attributes "$run/$backup"
printf '\0'
[ -z "$backup" ] || find_twin "$run/$backup" "$path"
printf '%s' "${twin-}"
