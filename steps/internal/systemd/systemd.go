// Package systemd asks a host's systemd about a unit.
package systemd

import (
	"context"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine"
)

// Unit is what systemd says of a service.
type Unit struct {
	Name        string // in full, with .service
	Loaded      bool
	ActiveState string
	SubState    string
	Busy        bool // a start or stop is queued or under way
	NeedsReload bool // its files have changed since systemd read them
	CanReload   bool
	// Process differs for each start of the unit.
	Process          string
	Files            []string // the unit file, then its drop-ins
	EnvironmentFiles []string
}

// Show describes a unit, which need not exist.
func Show(ctx context.Context, host *engine.Reader, name string) (Unit, error) {
	const properties = "Id,LoadState,ActiveState,SubState,Job,NeedDaemonReload,CanReload,InvocationID,ExecMainStartTimestampMonotonic,FragmentPath,DropInPaths,EnvironmentFiles"
	output, err := host.Query(ctx, engine.Command{Script: `systemctl show --property=` + properties + ` -- "$UNIT"`, Env: map[string]string{"UNIT": name}})
	if err != nil {
		return Unit{}, fmt.Errorf("cannot ask systemd about %s: %w", name, err)
	}
	values := map[string]string{}
	var environmentFiles []string
	for line := range strings.Lines(output) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "=")
		values[key] = value
		// Releases before 239 say EnvironmentFile.
		if file, _, ok := strings.Cut(value, " (ignore_errors="); ok && strings.HasPrefix(key, "EnvironmentFile") {
			environmentFiles = append(environmentFiles, file)
		}
	}
	unit := Unit{
		Name: values["Id"], Loaded: values["LoadState"] != "not-found", ActiveState: values["ActiveState"], SubState: values["SubState"],
		Busy: values["Job"] != "" && values["Job"] != "0", NeedsReload: values["NeedDaemonReload"] == "yes", CanReload: values["CanReload"] == "yes",
		Process:          values["InvocationID"] + "@" + values["ExecMainStartTimestampMonotonic"],
		EnvironmentFiles: environmentFiles,
	}
	if fragment := values["FragmentPath"]; fragment != "" {
		unit.Files = append([]string{fragment}, strings.Fields(values["DropInPaths"])...)
	}
	return unit, nil
}

// Active reports whether the unit has started and is not about to stop.
func (u Unit) Active() bool {
	return !u.Busy && (u.ActiveState == "active" || u.ActiveState == "reloading")
}

// Down reports whether the unit has no process, and none on the way.
func (u Unit) Down() bool {
	return !u.Busy && (u.ActiveState == "inactive" || u.ActiveState == "failed")
}
