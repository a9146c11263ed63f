# Describes $NODE, and finds the numbers of $OWNER.
NODE=$(locate "$NODE")
if $FOLLOW && [ -L "$NODE" ]; then NODE=$(readlink -f "$NODE") || fail "it is a link into a directory that does not exist"; fi
printf 'path %s\nmissing %s\n' "$NODE" "$(missing_above "$NODE")"

user=${OWNER%%:*} group=${OWNER#"$user"} group=${group#:}
case $user in *[!0-9]*) user=$(id -u -- "$user" 2>/dev/null) || user=? ;; esac
case $group in *[!0-9]*)
	group=$({ getent group -- "$group" || cat /etc/group; } 2>/dev/null | awk -F: -v name="$group" '$1 == name { print $3; exit }')
	group=${group:-?}
	;;
esac
echo "asked $user:$group"

if [ -L "$NODE" ]; then
	printf 'type link\ntarget %s\n' "$(readlink "$NODE")"
elif [ -d "$NODE" ]; then
	echo type directory
elif [ -f "$NODE" ]; then
	echo type file
	if $DIGEST; then sum=$(sha256sum <"$NODE") && echo "sha256 ${sum%% *}"; fi
elif [ -e "$NODE" ]; then
	echo type special file
else
	exit 0
fi
stat -c 'mode %a
ids %u:%g
owner %U:%G
size %s
stamp %i %s %y' "$NODE"
