# Sets identity to the ID and start time of process $1 or this one, and fails if it has ended.
identify() {
	if [ ! -e /proc/self/stat ]; then
		identity=${1:-$$}.
		kill -0 "${1:-$$}" 2>/dev/null
		return
	fi
	{ read -r identity_stat <"/proc/${1:-self}/stat"; } 2>/dev/null || return
	set -- ${identity_stat##*) }
	identity=${identity_stat%% *}.${20}
	[ "$1" != Z ]
}
