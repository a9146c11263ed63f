package system

import (
	"context"
	"errors"
	"fmt"
	"math"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Firewall is the step that gives nftables a table of our own, now and at each boot. No other table is touched.
type Firewall struct {
	Table       TableName     `arg:"table,required" doc:"Name for the table. The full name is inet migrate_TABLE."`
	Rules       string        `arg:"rules" doc:"Body of the table: the text between its braces. Empty rules remove the table."`
	RevertAfter wait.Duration `arg:"revert_after" doc:"Time within which a new SSH login must confirm the new rules. Otherwise the host restores the old rules, and the step fails."`

	env   map[string]string
	trial bool
	begun bool // this process has begun a trial, so a verdict is not that of an earlier one which was killed
}

// FirewallKind defines the step "firewall".
func FirewallKind() kind.Kind {
	return kind.Kind{
		Name:  "firewall",
		Step:  &Firewall{},
		Scope: kind.Resource,
		Summary: "Loads a separate nftables table, now and at each boot. Other tables are not changed, and only " +
			"confirmed rules are kept for the next boot. Needs `nft` and systemd.",
		Example: `step "firewall" "close" {
  hosts        = group.app
  table        = "app"
  revert_after = "1m"
  rules        = <<-END
    chain input {
      type filter hook input priority 0
      tcp dport 8080 drop
    }
  END
}
`,
	}
}

var _ kind.Applier = (*Firewall)(nil)

// TableName is safe in a file's name, a unit's and nft's syntax.
type TableName string

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *TableName) UnmarshalText(text []byte) error {
	*n = TableName(text)
	if !regexp.MustCompile(`^[a-z][a-z0-9_]{0,60}$`).Match(text) {
		return errors.New("give a short name of lower-case letters, digits and underscores")
	}
	return nil
}

func (f *Firewall) table() string { return "migrate_" + string(f.Table) }

// script replaces the table in one transaction. Declaring it first lets the delete succeed.
func (f *Firewall) script(rules string) string {
	text := fmt.Sprintf("table inet %[1]s\ndelete table inet %[1]s\n", f.table())
	if strings.TrimSpace(rules) == "" {
		return text
	}
	return text + fmt.Sprintf("table inet %s {\n%s\n}\n", f.table(), strings.TrimSpace(rules))
}

const (
	// A listing is kept from when the table was loaded, because nft words rules in its own way.
	listing = `listing() { nft --stateless --terse list table inet "$TABLE" 2>/dev/null || true; }
`
	lookScript = listing + `
command -v nft >/dev/null || { echo "nft is not installed, or the login needs sudo = true" >&2; exit 1; }
printf %s "$NEW" | nft -c -f - || exit
! nft list table inet "$TABLE" >/dev/null 2>&1 || echo loaded
[ ! -e "$FILE.listing" ] || [ "$(listing)" = "$(cat "$FILE.listing")" ] || echo altered
[ ! -e "$FILE" ] || systemctl is-enabled --quiet "$TABLE.service" 2>/dev/null || echo altered
[ ! -e "$TRIAL" ] || echo tried`

	// Whoever makes the directory "verdict" first decides: the timer, or the controller.
	// SELinux lets nft read a pipe, and not a file of the run's.
	tryScript = `set -e
[ -z "$BEGUN" ] || [ ! -e "$TRIAL/verdict/reverted" ] || exit 0
systemctl stop "$TIMER.timer" 2>/dev/null || true
rm -rf "$TRIAL" && mkdir "$TRIAL" && printf %s "$OLD" >"$TRIAL/old.nft"
echo 'mkdir verdict || exit 0; cat old.nft | nft -f - && touch verdict/reverted' >"$TRIAL/revert"
systemd-run --quiet --unit="$TIMER" --on-active="$SECONDS_LEFT" --timer-property=AccuracySec=100ms \
	--property=WorkingDirectory="$TRIAL" /bin/sh revert
printf %s "$NEW" | nft -f -`

	confirmScript = `
mkdir "$TRIAL/verdict" 2>/dev/null || [ -e "$TRIAL/verdict/kept" ] || {
	printf %s "$OLD" | nft -f - && echo reverted
	exit
}
touch "$TRIAL/verdict/kept"`

	// With systemd's default dependencies, a unit that comes before the network makes a cycle with cloud-init.
	// The usual nftables.service flushes every table when it starts, reloads or stops, so a drop-in reloads this one.
	settleScript = listing + `set -e
systemctl stop "$TIMER.timer" 2>/dev/null || true
printf %s "$NEW" | nft -f -
unit=/etc/systemd/system/$TABLE.service
dropin=/etc/systemd/system/nftables.service.d/$TABLE.conf
if [ -n "$REMOVE" ]; then
	rm -f "$dropin"
	rmdir "${dropin%/*}" 2>/dev/null || true
	[ ! -e "$unit" ] || systemctl disable --quiet --now "$TABLE.service"
	rm -f "$unit" "$FILE" "$FILE.listing"
	rmdir "${FILE%/*}" 2>/dev/null || true
else
	printf '%s\n' '[Unit]' "Description=The nftables table $TABLE" 'DefaultDependencies=no' \
		'After=local-fs.target nftables.service' 'Before=network-pre.target' 'Wants=network-pre.target' \
		'[Service]' 'Type=oneshot' 'RemainAfterExit=yes' \
		"ExecStart=$(command -v nft) -f $FILE" '[Install]' 'WantedBy=multi-user.target' >"$unit"
	mkdir -p "${dropin%/*}"
	printf '%s\n' '[Service]' "ExecStartPost=-$(command -v nft) -f $FILE" \
		"ExecReload=-$(command -v nft) -f $FILE" >"$dropin"
	mkdir -p "${FILE%/*}" && printf %s "$NEW" >"$FILE.new" && mv "$FILE.new" "$FILE"
	systemctl enable --quiet --now "$TABLE.service"
	listing >"$FILE.listing"
fi
rm -rf "$TRIAL"`
)

// tableState is the script that loads a table. Empty means that there is none.
type tableState struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

// Plan implements kind.Step.
func (f *Firewall) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	file, err := req.Host.ReadFile(ctx, "/etc/migrate/"+f.table()+".nft")
	if err != nil {
		return change, err
	}
	none := f.script("")
	state := tableState{Before: none, After: f.script(f.Rules)}
	if file.Exists {
		state.Before = string(file.Content)
	}
	now, want := state.Before, state.After
	if req.Direction == kind.Rollback {
		state, err = undo.Decode[tableState](req.Prior)
		if err != nil {
			return change, err
		}
		want = state.Before
		if now != state.Before && now != state.After && !req.Force {
			return change, kind.Permanent(&kind.ConflictError{Subject: file.Path, Now: now, Restored: want})
		}
	}
	f.trial = f.RevertAfter > 0 && req.Direction == kind.Forward
	f.env = map[string]string{
		"TABLE":        f.table(),
		"FILE":         file.Path,
		"OLD":          now,
		"NEW":          want,
		"REMOVE":       map[bool]string{true: "yes"}[want == none],
		"TRIAL":        path.Join(dir, req.ID+".trial"),
		"TIMER":        f.table() + "-revert",
		"SECONDS_LEFT": fmt.Sprint(time.Duration(f.RevertAfter).Milliseconds(), "ms"),
	}
	found, err := req.Host.Query(ctx, kind.Command{Script: lookScript, Env: f.env})
	if err != nil {
		return change, fmt.Errorf("cannot use these rules: %w", err)
	}
	change.Pending = now != want || strings.Contains(found, "loaded") == (want == none)
	change.Pending = change.Pending || strings.Contains(found, "tried") || strings.Contains(found, "altered")
	change.Summary = f.describe(want)
	change.Reversal = f.describe(now)
	if f.trial {
		change.Summary += fmt.Sprintf(", which the host undoes after %s unless a new login works",
			time.Duration(f.RevertAfter))
	}
	if before, after := strings.TrimPrefix(now, none), strings.TrimPrefix(want, none); before != after {
		change.Diff = []kind.Difference{{Before: &before, After: &after}}
	}
	change.Undo, err = undo.Encode(state)
	return change, err
}

func (f *Firewall) describe(script string) string {
	if script == f.script("") {
		return "remove the nftables table " + f.table()
	}
	return "load the nftables table " + f.table()
}

// Apply implements kind.Applier. Only rules that have passed their trial are kept for the next boot.
func (f *Firewall) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	run := func(script string) (string, error) { return host.Run(ctx, kind.Command{Script: script, Env: f.env}) }
	if f.trial {
		f.env["BEGUN"] = map[bool]string{true: "yes"}[f.begun]
		f.begun = true
		if _, err := run(tryScript); err != nil {
			return err
		}
		// If the rules shut us out, this lasts until the host has undone them.
		if err := wait.While(ctx, math.MaxInt64, func(error) bool { return true },
			func() error { return host.LogIn(ctx) }); err != nil {
			return err
		}
		verdict, err := run(confirmScript)
		if err != nil {
			return err
		}
		if verdict != "" {
			_, err := run(`rm -rf "$TRIAL"`)
			return errors.Join(fmt.Errorf("the host reverted the rules on its own, because no new login confirmed "+
				"them within %s. See that they let SSH in", time.Duration(f.RevertAfter)), err)
		}
	}
	_, err := run(settleScript)
	return err
}
