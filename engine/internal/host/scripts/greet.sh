# Prints a line with the machine's ID, if it has one, and then the engine's directory.
machine=
[ ! -r /etc/machine-id ] || read -r machine </etc/machine-id
printf '%s\n' "$machine"
if [ -n "${MIGRATE_HOST_DIR-}" ]; then printf %s "$MIGRATE_HOST_DIR"
elif [ "$(id -u)" = 0 ]; then printf %s "$system"
else printf %s "${XDG_STATE_HOME:-$HOME/.local/state}/migrate"
fi
