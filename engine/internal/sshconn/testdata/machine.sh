# Turns new mount and PID namespaces into a machine with SSH servers, which lasts until stdin ends.
# All that it changes is in memory, mounted on the empty folder $1. The other arguments are Debian packages.
set -eu
scratch=$1
shift
mount -t tmpfs machine "$scratch"
cp -L /etc/resolv.conf /etc/hosts "$scratch" # either may be a mount, which an overlay hides
for dir in etc usr var run; do
	mkdir "$scratch/$dir" "$scratch/$dir.work"
	mount -t overlay overlay -o "lowerdir=/$dir,upperdir=$scratch/$dir,workdir=$scratch/$dir.work" "/$dir"
done
cp --remove-destination "$scratch/resolv.conf" "$scratch/hosts" /etc
echo "127.0.0.1 $(uname -n)" >>/etc/hosts # sudo looks it up

# Nothing is to be started, and the real machine's systemd is not to be told.
rm -rf /run/systemd/system /usr/sbin/policy-rc.d
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod +x /usr/sbin/policy-rc.d

rm -f /etc/ssh/ssh_host_* /var/lib/man-db/auto-update # the tests get their own keys, and need no index of manuals
apt() { DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600 -o DPkg::Options::=--force-confold "$@" </dev/null >&2; }
apt install --no-install-recommends --no-upgrade "$@" || { apt update && apt install --no-install-recommends --no-upgrade "$@"; }
ssh-keygen -A >&2

mount -t tmpfs -o mode=755 home /home
mkdir -p /run/sshd /var/lib/migrate
rm -rf /etc/ssh/ssh_known_hosts /etc/sudoers.d/*
echo 'KexAlgorithms curve25519-sha256' >/etc/ssh/ssh_config # the default is slow
printf '%s required pam_unix.so nodelay\n' auth account session | tee /etc/pam.d/sshd >/etc/pam.d/sudo

echo ready
read -r _ || :
