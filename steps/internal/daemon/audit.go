package daemon

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
)

// The kinds of what a start would bring in.
const (
	pendingChange   = "pending-change"
	secondManifest  = "second-manifest"
	forceNewCluster = "force-new-cluster"
)

// audit finds what the next start of a daemon would bring in, besides the run's own edits.
//
// A file is suspect if it has changed since the process started. It is cleared if the run made that change,
// or if something shows that the process has the same content.
type audit struct {
	req          kind.Request
	actual, next kind.Reader // the host as it is, and as it will be at the start
	name         string
	container    *Container    // nil for a unit
	*running                   // nil if it has no process
	reloaded     time.Duration // how long after its start it last read its settings again

	judged map[string]bool // real paths
	found  []kind.Unplanned
}

func newAudit(req kind.Request, name string) *audit {
	return &audit{
		req:    req,
		actual: req.Host.Actual(),
		next:   req.Host.After(req.Own.Writes),
		name:   name,
		judged: map[string]bool{},
	}
}

// stoppedByPlan reports whether an earlier step of a plan stops the daemon, so that to have it running is to restart
// it.
func stoppedByPlan(req kind.Request, d Daemon) bool {
	if req.Own == nil {
		return false
	}
	for _, change := range req.Own.Planned {
		for _, operation := range change.Work {
			command, ok := operation.(kind.Command)
			if ok && d.stoppedBy(command) {
				return true
			}
		}
	}
	return false
}

// goesBack reports whether the start is part of an undoing.
func (a *audit) goesBack() bool { return a.req.Direction == kind.Rollback || a.req.RollingBack }

// onHost turns a path of the program's into the host's, or "" if it is inside a container's image.
func (a *audit) onHost(name string) string {
	if a.container != nil && !a.container.Mounted(name) {
		return ""
	}
	return a.container.OnHost(name)
}

func (a *audit) pending(subject, version, problem string) {
	cure := fmt.Sprintf("Undo that change, or restart %s yourself when it can be spared, and see that it comes back.",
		a.name)
	if wouldReset(a.found) {
		cure = fmt.Sprintf("Do not restart %s while it is set to remove the other members.", a.name)
	}
	a.found = append(a.found, kind.Unplanned{
		Kind:    pendingChange,
		Subject: subject,
		Version: version,
		Problem: problem + ", so a restart would bring that in.",
		Cure:    cure,
	})
}

func wouldReset(found []kind.Unplanned) bool {
	return slices.ContainsFunc(found, func(u kind.Unplanned) bool { return u.Kind == forceNewCluster })
}

// changedFile reports a file that nothing has cleared. detail may be empty.
func (a *audit) changedFile(file fileStat, detail string) {
	if detail != "" {
		detail = " (" + detail + ")"
	}
	a.pending(file.name, file.version, fmt.Sprintf("%s has changed since %s started%s", file.name, a.name, detail))
}

// first reports whether a file has yet to be judged, under whatever name.
func (a *audit) first(file fileStat) bool {
	judged := a.judged[file.real]
	a.judged[file.real] = true
	return !judged
}

// byCommand reports whether something happened while a step of the run was at work that may change anything.
func (a *audit) byCommand(moment time.Time) bool {
	return slices.ContainsFunc(a.req.Own.Attempts, func(attempt kind.Attempt) bool {
		seenAtWork := attempt.To.After(attempt.From) // which one whose controller died at its intent was not
		return attempt.Opaque && seenAtWork && a.within(moment, attempt.From, attempt.To)
	})
}

// isOwn reports whether the run has made a file what it is, or is about to put it back.
func (a *audit) isOwn(ctx context.Context, file fileStat) (bool, error) {
	if a.byCommand(file.changed) {
		return true, nil
	}
	written := false
	for _, attempt := range a.req.Own.Attempts {
		if slices.Contains(attempt.Paths, file.real) || slices.Contains(attempt.Paths, file.name) {
			if attempt.Restores {
				return true, nil // or else the undoing reports a conflict
			}
			written = true
		}
	}
	if !written {
		return false, nil
	}
	return files.AsTheRunLeftIt(ctx, a.req, file.name)
}

// copiesScript prints, for each other copy of a file's content, from when to when that was the file. A backup keeps the
// time at which its content was written. A process may still hold a file that was replaced, or see it through a mount.
const copiesScript = `
export TZ=UTC0
now=$(sha256sum <"$FILE") || exit 0
for backup in "$STATE"/*/*-"$(printf %.50s "${FILE##*/}")"; do
	[ -f "$backup" ] && [ "$(sha256sum <"$backup")" = "$now" ] &&
		stat -c '%y|%z' "$backup"
done 2>/dev/null
held=$(ls -l "/proc/$PID/fd" 2>/dev/null | grep -F -e "-> $FILE (deleted)" | sed 's/ -> .*//; s/.* //')
for copy in $(printf 'fd/%s\n' $held) "root$FILE"; do
	copy=/proc/$PID/$copy
	[ -f "$copy" ] && [ ! "$copy" -ef "$FILE" ] && [ "$(sha256sum <"$copy")" = "$now" ] && stat -L -c "%y|$CHANGED" "$copy"
done 2>/dev/null; true`

// isAsItWas reports whether a copy shows that a file had its present content at a moment.
func (a *audit) isAsItWas(ctx context.Context, file fileStat, moment time.Time) (bool, error) {
	dir, err := a.actual.RunDir(ctx)
	if err != nil {
		return false, err
	}
	output, err := a.actual.Query(ctx, kind.Command{Script: copiesScript, Env: map[string]string{
		"FILE": file.real, "STATE": path.Dir(dir), "PID": a.processes[0].pid, "CHANGED": file.changed.Format(statTime),
	}})
	for line := range strings.Lines(output) {
		written, taken, _ := strings.Cut(line, "|")
		if !parseTime(written).After(moment) && parseTime(taken).After(moment) {
			return true, nil
		}
	}
	return false, err
}

// isForeign reports whether someone else has changed a file since a moment, for all that can be told without reading
// it.
func (a *audit) isForeign(ctx context.Context, file fileStat, since time.Time) (bool, error) {
	if !file.changed.After(since) {
		return false, nil
	}
	if own, err := a.isOwn(ctx, file); own || err != nil {
		return false, err
	}
	same, err := a.isAsItWas(ctx, file, since)
	return !same, err
}

// planned is what the next start will read in a file. One that cannot be read has nothing to say.
func (a *audit) planned(ctx context.Context, name string) []byte {
	file, _ := a.next.ReadFile(ctx, name)
	return file.Content
}
