# Takes a service through its life. Real systemd and the fake must both print systemctl.txt.
# ROOT is the host's folder, and empty on a real host.
exec 2>&1
units=$ROOT/etc/systemd/system
mkdir -p "$units/app.service.d" "$ROOT/opt"

try() {
  echo "\$ $*"
  { "$@" 2>&1 || echo "exit $?"; } | sed -E "s|$ROOT/|/|g; s/^(MainPID|Job|Exec[A-Za-z]*)=[1-9].*/\1=N/; s/^(InvocationID)=[0-9a-f]{32}/\1=ID/"
}
await() { until "$@" >/dev/null 2>&1; do sleep 0.02; done; }
arguments() {
  await test -e "$ROOT/opt/arguments"
  cat "$ROOT/opt/arguments" && rm "$ROOT/opt/arguments"
}
all=Id,LoadState,ActiveState,SubState,Result,MainPID,InvocationID,ExecMainStartTimestampMonotonic,Job,NeedDaemonReload,FragmentPath,DropInPaths,EnvironmentFiles

try systemctl show --property=$all -- app
try systemctl start app
try systemctl stop app

cat >"$ROOT/opt/app" <<'END'
#!/bin/sh
[ "$1" = crash ] && exit 7
cd "${0%/*}" && printf '<%s>\n' "$@" >.arguments && mv .arguments arguments
exec sleep infinity
END
chmod +x "$ROOT/opt/app"
cat >"$ROOT/opt/env" <<'END'
# COMMENTED=out
LIST="one 'two three' \
four"
  BARE = a "b" c\\d # e  
SINGLE='$x \n'
LATER=file
END
cat >"$units/app.service" <<END
[Service]
Environment="SPACED=a b" LATER=unit
EnvironmentFile=$ROOT/opt/env
EnvironmentFile=-$ROOT/opt/absent
ExecStart=$ROOT/opt/app --name=%p "in quotes" \\
# a comment within
  \$LIST \$UNSET \${SPACED} x\${BARE}x \${SINGLE} \${LATER} \${COMMENTED} \$\$5
END
try systemctl start app
try arguments
try systemctl show --property=$all app.service

printf '[Service]\nExecStart=\nExecStart=%s/opt/app changed\nType=notify\n' "$ROOT" >"$units/app.service.d/10.conf"
try systemctl show -p NeedDaemonReload -p DropInPaths app
try systemctl restart app
try arguments

try systemctl daemon-reload
try systemctl restart --no-block app
try systemctl show -p Job app
try arguments
try systemctl show --property=$all app
try systemctl is-active app
try systemctl stop app
try systemctl show -p ActiveState,SubState,Result,MainPID,Job app

sed -i s/changed/crash/ "$units/app.service.d/10.conf"
try systemctl daemon-reload
try systemctl start app
try systemctl show --property=$all app
try systemctl reset-failed app
try systemctl is-active app

rm "$ROOT/opt/env"
try systemctl start app
try systemctl show -p ActiveState,Result app
