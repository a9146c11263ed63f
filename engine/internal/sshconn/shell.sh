# The host's half of the protocol. The long-lived shell reads these functions
# once, and then one request after another (see shell.go).
#
# It writes no file, so there are no here-documents. Only builtins handle a
# command's text, which keeps it out of every argv. Variables set before a script
# starts have the prefix _m_, so as not to overwrite one that it should inherit.

# _m_init SH readies this shell to run scripts with SH. Descriptor 4 keeps the
# session's stderr, which its own remarks, such as "Killed", must stay out of.
_m_init() {
	_m_sh=$1
	for _m_dir in /usr/local/sbin /usr/sbin /sbin; do
		case :$PATH: in *:$_m_dir:*) ;; *) PATH=$PATH:$_m_dir ;; esac
	done
	export PATH
	for _m_tool in head sleep; do
		command -v $_m_tool >/dev/null || { echo "$_m_tool is not on PATH ($PATH)" >&2 && exit 127; }
	done
	exec 4>&2 2>/dev/null

	# Either gives a script a process group of its own; "set -m" needs a terminal.
	if command -v setsid >/dev/null; then
		_m_detach=setsid
	elif timeout --version >/dev/null; then # not BusyBox's, which makes no group
		_m_detach='timeout 0'
	else
		_m_detach=
	fi
	if sleep 0.0; then _m_fractions=yes; else _m_fractions=; fi
	_m_relay= _m_alarm= _m_badge=/proc/$$/stat
	[ -r "$_m_badge" ] || _m_badge=/dev/null
	trap _m_disarm EXIT
	trap exit PIPE
}

# _m_run START END SECONDS SCRIPT [FEED] runs SCRIPT with the output of the
# function FEED as its input. Both output streams carry START, the script's
# output, END and a line that says how it ended.
#
# Every script gets new pipes, so what it leaves running cannot write into a
# later reply. The shell does not wait, and is free to be told _m_kill.
_m_run() {
	_m_begin "$1"
	{ _m_supervise "$@" 5>&1 >&3 3>&- 4>&- | _m_relay_stderr "$2" >&4 3>&-; } 3>&1 | cat 4>&- &
	_m_relay=$!
}

# _m_timed and _m_untimed are _m_run for a script that shares the session's output, and so
# must leave nothing running. They ignore SECONDS. The alarm knows the processes of a timed
# script by their descriptor 9.
_m_timed() {
	_m_worn=$_m_badge
	_m_inline "$@"
}
_m_untimed() {
	_m_worn=/dev/null
	_m_inline "$@"
}
_m_inline() {
	_m_begin "$1"
	_m_script=$4
	if [ "$5" ]; then
		"$5" 4>&- | (set --; eval "$_m_script") 9<"$_m_worn" 2>&4 4>&-
	else
		(set --; eval "$_m_script") </dev/null 9<"$_m_worn" 2>&4 4>&-
	fi
	_m_end "$2" $? 4
	unset _m_script
}

# _m_arm SECONDS sets the alarm, which kills the timed script that is running then.
_m_arm() {
	_m_disarm
	_m_ring "$1" &
	_m_alarm=$!
}

# The alarm's pid may have been reused, but not by a child of ours.
_m_disarm() {
	if [ "$_m_alarm" ] && read -r _m_stat <"/proc/$_m_alarm/stat"; then
		set -- ${_m_stat##*) }
		[ "$2" != $$ ] || { kill "$_m_alarm" && wait "$_m_alarm"; }
	fi
	_m_alarm=
}

_m_ring() {
	exec >/dev/null 4>&-
	reaped=$!
	trap '[ "$!" = "$reaped" ] || kill -KILL $!; exit' TERM
	for seconds in "$1" 1 1 1 1 1 1 1 1 1; do # on a busy host the script may be yet to start
		_m_sleep "$seconds"
		wait $! || exit
		reaped=$!
		! _m_kill '' || exit
	done
}

# _m_sleep SECONDS starts a timer, as $!.
_m_sleep() {
	[ "$_m_fractions" ] || set -- $((${1%.*} + 1))
	sleep "$1" >/dev/null 5>&- &
}

_m_begin() {
	_m_release
	printf %s "$1"
	printf %s "$1" >&4
}

# _m_end END STATUS FD ends a reply, whose stderr is on that descriptor.
_m_end() {
	printf '%s%s\n' "$1" "$2" >&"$3"
	printf '%s%s\n' "$1" "$2"
}

# _m_release detaches the last command's stdout if some process still holds it.
# That process gets a reader that discards, which spares it a SIGPIPE.
_m_release() {
	if _m_relaying; then
		{ { read -r _ && exec cat; } <&5 >/dev/null 4>&- 5<&- & } 5<"/proc/$_m_relay/fd/0"
		_m_relaying && kill -KILL "$_m_relay"
		while _m_relaying; do :; done
	fi
	jobs >/dev/null # forgets those that have ended
}

# The relay's pid may have been reused, but no stranger writes to our stdout.
_m_relaying() {
	[ "$_m_relay" ] && [ "/proc/$_m_relay/fd/1" -ef "/proc/$$/fd/1" ]
}

# _m_relay_stderr END copies lines up to the one with END, and discards the rest.
# It outlives the connection, so that the script can.
_m_relay_stderr() {
	trap '' PIPE
	LC_ALL=C
	while IFS= read -r line; do
		printf '%s\n' "$line"
		case $line in *"$1"*) break ;; esac
	done
	exec >/dev/null 4>&-
	read -r _ && exec cat
}

# _m_supervise takes the arguments of _m_run, with the script's stderr on
# descriptor 5. Empty SECONDS means no limit.
_m_supervise() {
	if [ "$3" ]; then
		_m_sleep "$3"
		_m_timer=$!
		{
			_m_launch "$4" "$5"
			status=$?
			kill -KILL $_m_timer
			exit $status
		} &
		runner=$!
		if wait $_m_timer; then
			# On a busy host the script may be yet to start.
			until _m_kill $runner || ! kill -0 $runner; do sleep 1; done
		fi
		wait $runner
	else
		_m_launch "$4" "$5"
	fi
	_m_end "$2" $? 5
}

# _m_launch SCRIPT FEED. The inner shell does the last redirection, as otherwise
# this one would report a fatal signal on the script's stderr.
_m_launch() {
	trap - INT QUIT # "&" ignores these, and not every shell can undo that
	if [ "$2" ]; then
		"$2" 5>&- | _m_script=$1 $_m_detach "$_m_sh" -c 'exec 2>&5 5>&-; eval "$_m_script"' sh
	else
		_m_script=$1 $_m_detach "$_m_sh" -c 'exec 2>&5 5>&-; eval "$_m_script"' sh </dev/null
	fi
}

# _m_kill PID kills the script that runs below PID or, if that is empty, the timed one: its
# descendants, and the orphans in their process groups and sessions. It fails if it finds none.
# Each is stopped when found, so that none forks or is orphaned meanwhile.
_m_kill() (
	read -r line </proc/self/stat || exit
	root=$1 family=" $1 " victims=' '
	set -- ${line##*) }
	ours=$3
	for _ in 1 2 3 4 5 6 7 8; do
		before=$family
		for stat in /proc/[0-9]*/stat; do
			read -r line <"$stat" || continue
			set -- ${line##*) }
			pid=${line%% *} parent=$2 group=$3 session=$4 timed=
			if [ -z "$root" ] && [ "$group" = "$ours" ] && [ "/proc/$pid/fd/9" -ef "$_m_badge" ]; then timed=yes; fi
			case $family in
			*" $pid "*) continue ;;
			*" $parent "*) ;;
			*) case $victims in *" $group "* | *" $session "*) ;; *) [ "$timed" ] || continue ;; esac ;;
			esac
			family="$family$pid "
			if [ "$group" != "$ours" ] || [ "$timed" ]; then
				kill -STOP "$pid"
				victims="$victims$pid "
			fi
		done
		[ "$family" = "$before" ] && break
	done
	[ "$victims" != ' ' ] || exit
	kill -KILL $victims || :
)
