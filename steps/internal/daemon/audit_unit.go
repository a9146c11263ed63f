package daemon

import (
	"context"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/systemd"
	"github.com/migrate/migrate/steps/internal/undo"
)

func (u unit) Audit(ctx context.Context, req kind.Request) ([]kind.Unplanned, error) {
	now, err := systemd.Show(ctx, req.Host, string(u))
	if err != nil || !now.Loaded {
		return nil, err
	}
	return auditUnit(ctx, req, now, false)
}

// sideEffects adds to a change what its verb does besides acting on the unit.
func sideEffects(
	ctx context.Context, req kind.Request, now systemd.Unit, verb string, change *kind.Change,
) (err error) {
	var others []systemd.Unit
	switch verb {
	case "start":
		others, err = now.Displaced(ctx, req.Host)
	case "stop", "restart":
		others, err = now.Dependents(ctx, req.Host)
	}
	if err != nil {
		return err
	}
	var audited []systemd.Unit
	if verb == "start" || verb == "restart" || verb == "reload" {
		audited = append(audited, now)
	}
	for _, other := range others {
		change.Disrupts = true
		change.AlsoDisrupts = append(change.AlsoDisrupts, other.Name)
		if verb == "restart" && strings.HasSuffix(other.Name, ".service") {
			audited = append(audited, other)
		}
	}
	for _, one := range audited {
		found, err := auditUnit(ctx, req, one, verb == "reload")
		if err != nil {
			return fmt.Errorf("cannot tell what a %s of %s would bring in: %w", verb, one.Name, err)
		}
		change.BringsIn = append(change.BringsIn, found...)
	}
	return nil
}

// unitAudit is an audit with what systemd knows.
type unitAudit struct {
	*audit
	loaded  systemd.Unit
	disk    systemd.Disk
	reread  systemd.Unit // as it will be once systemd has reloaded
	scripts []script
}

// auditUnit looks at a start or, with reload, at what a process reads when it is told to.
func auditUnit(
	ctx context.Context, req kind.Request, now systemd.Unit, reload bool,
) (found []kind.Unplanned, err error) {
	a := unitAudit{audit: newAudit(req, now.Name), loaded: now, reread: now}
	a.reloaded = now.ReloadedAfter
	a.disk, err = now.OnDisk(ctx, a.actual)
	if err != nil {
		return nil, err
	}
	a.reread.Files = a.disk.Files
	a.reread.EnvironmentFiles, err = now.MatchEnvironmentFiles(ctx, a.actual)
	if err != nil {
		return nil, err
	}
	if !now.Down() {
		a.running, err = lookAt(ctx, a.actual, unit(now.Name))
		if err != nil {
			return nil, err
		}
	}
	// Files that cannot be read or parsed are still judged by their times.
	next, _ := a.reread.Command(ctx, a.next)
	a.scripts, err = a.wrappers(ctx, next.Args)
	if err != nil {
		return nil, err
	}
	switch launch := LaunchIn(next.Args); {
	case reload:
	case launch != nil:
		err = a.resetsInLaunch(ctx, launch, next.Env)
	default:
		err = a.resets(ctx, next.Args, next.Env, a.scripts)
	}
	if err != nil {
		return nil, err
	}
	// A rollback must be able to bring back a unit that has not come up.
	if a.running == nil || (a.goesBack() && !now.Active()) {
		return a.found, nil
	}
	if reload {
		for _, name := range slices.Concat(a.reread.Files, a.reread.EnvironmentFiles) {
			a.judged[name] = true
		}
		err = a.settings(ctx, next.Args, nil)
		return a.found, err
	}
	if err := a.binaries(ctx, next.Args, a.scripts); err != nil {
		return nil, err
	}
	if err := a.images(ctx); err != nil {
		return nil, err
	}
	if err := a.definition(ctx); err != nil {
		return nil, err
	}
	err = a.settings(ctx, next.Args, a.scripts)
	return a.found, err
}

// definition judges the unit file, its drop-ins and its environment files.
func (a unitAudit) definition(ctx context.Context) error {
	unloaded := a.loaded.Unloaded(a.disk)
	names := slices.Concat(a.loaded.Files, unloaded, a.reread.EnvironmentFiles)
	directories := slices.Clone(a.disk.Directories)
	for _, name := range slices.Concat(a.disk.Directories, a.loaded.EnvironmentFiles) {
		directories = append(directories, path.Dir(name))
	}
	found, err := statFiles(ctx, a.actual,
		slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, directories)))))
	if err != nil {
		return err
	}

	var own, foreign []fileStat
	for _, name := range names {
		file, exists := found[name]
		if !exists {
			file = fileStat{
				name:    name,
				real:    name,
				changed: latest(found[path.Dir(name)].changed, found[path.Dir(path.Dir(name))].changed),
			}
		}
		if !a.first(file) {
			continue
		}
		suspect := slices.Contains(unloaded, name) || (exists && a.changedSinceStart(ctx, file))
		if !suspect {
			continue
		}
		isOwn, err := a.isOwn(ctx, file)
		if err != nil {
			return err
		}
		if isOwn {
			own = append(own, file)
		} else {
			foreign = append(foreign, file)
		}
	}
	reported := len(a.found)
	for _, file := range foreign {
		if err := a.judge(ctx, file, slices.Contains(unloaded, file.name), own); err != nil {
			return err
		}
	}
	if len(own) > 0 || len(a.found) > reported {
		return nil
	}
	var removal time.Time
	for _, name := range directories {
		removal = latest(removal, found[name].changed)
	}
	a.unexplained(ctx, found[a.loaded.Files[0]], removal, len(foreign) > 0)
	return nil
}

// changedSinceStart goes by a file's time. Where that is too near the start to tell, it asks whether the process has
// the variables of an environment file.
func (a unitAudit) changedSinceStart(ctx context.Context, file fileStat) bool {
	if file.changed.After(a.started) {
		return true
	}
	if a.started.Sub(file.changed) > startMargin || !slices.Contains(a.reread.EnvironmentFiles, file.name) {
		return false
	}
	written, _ := a.actual.ReadFile(ctx, file.name) // compare finds nothing if it cannot be read or parsed
	variables, _ := edit.ReadEnv(written.Content, edit.Systemd)
	d, _ := a.compare(ctx, nil)
	return len(a.scripts) == 0 && slices.ContainsFunc(d.changed, func(name string) bool {
		_, sets := variables[name]
		return sets
	})
}

// judge reports a file of the definition that someone else has touched, unless the process is seen to have what it
// says.
func (a unitAudit) judge(ctx context.Context, file fileStat, unloaded bool, own []fileStat) error {
	switch {
	case !unloaded && a.clearedBefore(file, own):
		return nil
	case unloaded && !slices.Contains(a.disk.Files, file.name):
		a.pending(file.name, "absent",
			fmt.Sprintf("systemd still has %s for %s, but would drop it at its next reload", file.name, a.name))
		return nil
	case unloaded:
		a.pending(file.name, file.version, fmt.Sprintf("systemd has yet to load %s for %s", file.name, a.name))
		return nil
	}
	if same, err := a.isAsItWas(ctx, file, a.started); same || err != nil {
		return err
	}
	d, known := a.compare(ctx, own)
	// A package that is installed again gives its unit file the same time as before.
	reinstalled := vendorFile.MatchString(file.real) && !file.modified.After(a.started)
	onlyVariables := !slices.Contains(a.loaded.Files, file.name)
	switch differences := d.all(); {
	case len(differences) > 0 || (!known && !reinstalled):
		a.changedFile(file, strings.Join(differences, ", "))
		return nil
	case reinstalled || onlyVariables:
		return nil
	}
	same, err := a.startedFromFiles(ctx)
	if !same {
		a.changedFile(file, "")
	}
	return err
}

// clearedBefore reports whether a file is as it was when this restart was audited before the run's edits.
// It was judged then, and those edits now stand in the way of a comparison.
func (a unitAudit) clearedBefore(file fileStat, own []fileStat) bool {
	earlier := a.req.PendingRestart
	if a.req.Direction == kind.Forward && a.req.Phase == kind.Begun {
		earlier = a.req.Prior
	}
	seen, err := undo.Decode[unitObservation](earlier)
	return err == nil && seen.Audited && slices.ContainsFunc(own, func(edited fileStat) bool {
		return edited.changed.After(file.changed)
	})
}

// startedFromFiles reports whether the unit's files are seen to say what the process was started from.
func (a unitAudit) startedFromFiles(ctx context.Context) (bool, error) {
	var texts []string
	for _, name := range a.loaded.Files {
		file, err := a.actual.ReadFile(ctx, name)
		if err != nil {
			return false, err
		}
		texts = append(texts, string(file.Content))
	}
	return a.loaded.StartedFrom(ctx, a.actual, texts)
}

var vendorFile = regexp.MustCompile(`^(/usr(/local)?)?/lib/systemd/`)

// unexplained reports what no file's time shows: one that is gone, or an edit from before the start that systemd never
// loaded.
func (a unitAudit) unexplained(ctx context.Context, fragment fileStat, removal time.Time, touched bool) {
	removed := removal.After(a.started) && !a.byCommand(removal)
	if !removed && !a.loaded.NeedsReload {
		return
	}
	d, _ := a.compare(ctx, nil)
	if !removed {
		d.dropped = nil
	}
	version := fragment.version + a.loaded.Process
	switch differences := d.all(); {
	case len(differences) > 0 && d.direct:
		list := strings.Join(differences, ", ")
		a.pending(a.name, version+list,
			fmt.Sprintf("the files of %s no longer say what it was started with (%s)", a.name, list))
	case a.loaded.NeedsReload && !a.disk.Outdated && !touched:
		a.pending(a.name, version,
			fmt.Sprintf("the files of %s were edited, and systemctl daemon-reload has not been run since", a.name))
	}
}

// difference is how a unit's files differ from its process. It holds no value, because one may be a secret.
type difference struct {
	direct           bool // the process is what ExecStart names, and still shows what it was given
	command          bool
	changed, dropped []string // variables
}

func (d difference) all() []string {
	all := slices.Clone(d.changed)
	for _, name := range d.dropped {
		all = append(all, "no more "+name)
	}
	if d.command {
		all = append(all, "the command line")
	}
	return all
}

// given matches the variables that come from systemd, a shell, or a program that starts itself again.
var given = regexp.MustCompile(
	`^(PATH|LANG|LANGUAGE|LC_\w+|HOME|LOGNAME|USER|SHELL|TERM|PWD|OLDPWD|SHLVL|_|TMPDIR|LD_LIBRARY_PATH|` +
		`INVOCATION_ID|JOURNAL_STREAM|NOTIFY_SOCKET|MAINPID\w*|MANAGERPID\w*|PIDFILE|FDSTORE|LOG_NAMESPACE|` +
		`(SYSTEMD|LISTEN|WATCHDOG|MEMORY_PRESSURE|XDG|TRIGGER|MONITOR)_\w+|\w+_DIRECTORY|` +
		`NGINX|(HAPROXY|GUNICORN|UWSGI)_\w+)$`)

// compare holds the files against the process, less what the run's own edits account for.
// known is false if either cannot be read.
func (a unitAudit) compare(ctx context.Context, own []fileStat) (d difference, known bool) {
	main := a.processes[0]
	written, err := a.reread.Command(ctx, a.actual)
	inherited, inheritedErr := a.actual.Query(ctx, kind.Command{Script: "systemctl show-environment"})
	if err != nil || inheritedErr != nil || main.env["PATH"] == "" {
		return d, false
	}
	ownText := ""
	for _, file := range own {
		ownText += string(a.planned(ctx, file.name))
	}
	elsewhere := inherited
	for _, s := range a.scripts {
		elsewhere += s.text
	}
	for _, name := range slices.Sorted(maps.Keys(written.Env)) {
		value, has := main.env[name]
		explained := strings.Contains(ownText, name+"=") || name == resetVariable ||
			(has && a.hasSpecifier(ctx, name, written.Env[name]))
		if (!has || value != written.Env[name]) && !explained {
			d.changed = append(d.changed, name)
		}
	}
	if len(own) > 0 {
		return d, true
	}
	for _, name := range slices.Sorted(maps.Keys(main.env)) {
		_, has := written.Env[name]
		if !has && !given.MatchString(name) && !strings.Contains(elsewhere, name+"=") && name != resetVariable {
			d.dropped = append(d.dropped, name)
		}
	}
	d.direct = len(a.scripts) == 0 && len(written.Args) > 0 && path.Base(written.Args[0]) == path.Base(main.args[0])
	d.command = d.direct &&
		!slices.EqualFunc(withoutReset(written.Args[1:]), withoutReset(main.args[1:]), func(word, actual string) bool {
			return word == actual || strings.ContainsAny(word, "%$")
		})
	return d, true
}

// hasSpecifier reports whether systemd fills something into a variable, which it does only in the unit's own files.
func (a unitAudit) hasSpecifier(ctx context.Context, name, value string) bool {
	return strings.Contains(value, "%") && !slices.ContainsFunc(a.reread.EnvironmentFiles, func(file string) bool {
		variables, _ := edit.ReadEnv(a.planned(ctx, file), edit.Systemd) // Command has parsed it
		return variables[name] == value
	})
}
