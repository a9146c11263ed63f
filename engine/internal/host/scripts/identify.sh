# Sets identity to a process's ID and start time, and fails if it has ended.
identify() {
	identity=$1.
	if [ ! -e /proc/self/stat ]; then
		kill -0 "$1" 2>/dev/null
		return
	fi
	{ read -r identity_stat <"/proc/$1/stat"; } 2>/dev/null || return
	set -- ${identity_stat##*) }
	identity=${identity_stat%% *}.${20}
	[ "$1" != Z ]
}
