# Prints the host's copy of the journal of $run, if it has one.
[ ! -e "$dir/$run/$migrate_copy" ] || cat "$dir/$run/$migrate_copy"
