# In the run's folder: prints the process of each changing command that still runs, and succeeds if there is one.
running() {
	running_any=
	for busy in busy.*; do
		[ -e "$busy" ] || continue
		pid=${busy#busy.} pid=${pid%.*}
		if identify "$pid" && [ "$busy" = "busy.$identity" ]; then echo "$pid" && running_any=yes; else rm -f "$busy"; fi
	done
	[ -n "$running_any" ]
}
