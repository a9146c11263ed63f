# Prints the inode and the time of the last change for each of its arguments that exists.
stat -L -c '%i %z|%n' -- "$@" 2>/dev/null || [ -e /proc/self/stat ] || [ "$(stat -c x /)" = x ] ||
	stat -L -f '%i %Fc|%N' -- "$@"
true
