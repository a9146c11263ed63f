# Prints a line with the machine's ID, if it has one, and one with the engine's directory, which it sets as $dir.
machine=
[ ! -r /etc/machine-id ] || read -r machine </etc/machine-id
printf '%s\n' "$machine"
if [ -n "${MIGRATE_HOST_DIR-}" ]; then dir=$MIGRATE_HOST_DIR
elif [ "$(id -u)" = 0 ]; then dir=$system
else dir=${XDG_STATE_HOME:-$HOME/.local/state}/migrate
fi
printf '%s\n' "$dir"
