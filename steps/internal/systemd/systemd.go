// Package systemd asks a host's systemd about a unit.
package systemd

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Unit is what systemd says of a service.
type Unit struct {
	Name        string // in full, with .service
	Loaded      bool
	ActiveState string
	SubState    string
	Busy        bool // a start or stop is queued or under way
	NeedsReload bool // as systemd says, which errs both ways. See [Unit.OnDisk]
	CanReload   bool
	// Process differs for each start of the unit.
	Process          string
	Files            []string // the unit file, then its drop-ins
	EnvironmentFiles []string // or patterns of them
	Unset            []string // the variables that it takes away again

	Names         []string      // with its aliases
	Followers     []string      // the units that stop or restart with it
	Conflicts     []string      // the units that stop when it starts
	ReloadedAfter time.Duration // from the start of its process to its latest reload, if any
}

// followers are the properties that list the units to which a stop or a restart is passed on.
const followers = "RequiredBy,RequisiteOf,BoundBy,ConsistsOf,PropagatesStopTo"

const showScript = `systemctl show ` +
	`--property=Id,Names,LoadState,ActiveState,SubState,Job,NeedDaemonReload,CanReload,InvocationID,` +
	`ExecMainStartTimestampMonotonic,ActiveEnterTimestampMonotonic,StateChangeTimestampMonotonic,` +
	`FragmentPath,DropInPaths,EnvironmentFiles,UnsetEnvironment,Conflicts,ConflictedBy,` +
	followers + ` -- "$UNIT"`

// Show describes a unit, which need not exist.
func Show(ctx context.Context, host kind.Reader, name string) (Unit, error) {
	output, err := host.Query(ctx, kind.Command{Script: showScript, Env: map[string]string{"UNIT": name}, Tidy: true})
	if err != nil {
		return Unit{}, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	values := parse(output)
	unit := Unit{
		Name: values.last("Id"), Names: values.words("Names"), Loaded: values.last("LoadState") != "not-found",
		ActiveState: values.last("ActiveState"), SubState: values.last("SubState"),
		Busy:        values.last("Job") != "" && values.last("Job") != "0",
		NeedsReload: values.last("NeedDaemonReload") == "yes", CanReload: values.last("CanReload") == "yes",
		Process:   values.last("InvocationID") + "@" + values.last("ExecMainStartTimestampMonotonic"),
		Followers: values.words(strings.Split(followers, ",")...), Conflicts: values.words("Conflicts", "ConflictedBy"),
		Unset: values.words("UnsetEnvironment"),
	}
	if fragment := values.last("FragmentPath"); fragment != "" {
		unit.Files = append([]string{fragment}, values.words("DropInPaths")...)
	}
	// Releases before 239 say EnvironmentFile.
	for _, value := range slices.Concat(values["EnvironmentFiles"], values["EnvironmentFile"]) {
		if file, _, ok := strings.Cut(value, " (ignore_errors="); ok {
			unit.EnvironmentFiles = append(unit.EnvironmentFiles, file)
		}
	}
	// Only a reload changes the state of a unit that stays active.
	changed := values.moment("StateChangeTimestampMonotonic")
	if unit.CanReload && changed > values.moment("ActiveEnterTimestampMonotonic") {
		unit.ReloadedAfter = max(0, changed-values.moment("ExecMainStartTimestampMonotonic"))
	}
	return unit, nil
}

// properties is what systemctl show prints. A name may have several lines.
type properties map[string][]string

func parse(output string) properties {
	values := properties{}
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		values[key] = append(values[key], value)
	}
	return values
}

func (p properties) last(name string) string {
	if len(p[name]) == 0 {
		return ""
	}
	return p[name][len(p[name])-1]
}

// words reads lists. systemctl quotes a name that has a backslash.
func (p properties) words(names ...string) (all []string) {
	for _, name := range names {
		for word := range strings.FieldsSeq(p.last(name)) {
			if plain, err := strconv.Unquote(word); err == nil {
				word = plain
			}
			all = append(all, word)
		}
	}
	return all
}

func (p properties) moment(name string) time.Duration {
	microseconds, _ := strconv.ParseInt(p.last(name), 10, 64) // an old release has none
	return time.Duration(microseconds) * time.Microsecond
}

// Active reports whether the unit has started and is not about to stop.
func (u Unit) Active() bool {
	return !u.Busy && (u.ActiveState == "active" || u.ActiveState == "reloading")
}

// Down reports whether the unit has no process, and none on the way.
func (u Unit) Down() bool {
	return !u.Busy && (u.ActiveState == "inactive" || u.ActiveState == "failed")
}
