// Package packages holds the step that installs and removes a host's packages.
package packages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Package is that step.
type Package struct {
	Names   []string `arg:"names,required" doc:"Packages, each as NAME or NAME=VERSION. An installed package is not upgraded unless a version is given."`
	State   string   `arg:"state" words:"present absent" doc:"State that the packages must be in."`
	Refresh bool     `arg:"refresh" doc:"Whether to refresh the package lists first, if there is something to change. The plan is then only an estimate."`
	Manager string   `arg:"manager" words:"auto apt dnf" doc:"Package manager. auto uses apt if the host has it, and otherwise dnf."`
}

// Kind defines the step "package".
func Kind() kind.Kind {
	return kind.Kind{
		Name:  "package",
		Step:  &Package{State: "present", Manager: "auto"},
		Scope: kind.WholeHost,
		Summary: "Installs or removes packages with apt or dnf. The plan lists every package that changes. A " +
			"rollback restores each package's version, and leaves settings, users and data in place. A change is " +
			"irreversible if the old version is no longer available.",
		Example: `step "package" "tools" {
  hosts = group.app
  names = ["rsync", "jq"]
}
`,
	}
}

var (
	_         kind.Validator = (*Package)(nil)
	wellNamed                = regexp.MustCompile(`^[[:alnum:]]([\w.+:-]*[\w+])?(=[[:alnum:]][\w.+:~^-]*)?$`)
)

// Validate implements kind.Validator.
func (p *Package) Validate() error {
	for _, name := range p.Names {
		if !wellNamed.MatchString(name) || (p.State == "absent" && strings.Contains(name, "=")) {
			return fmt.Errorf("%q is not the name of a package. Write NAME, or to install one version NAME=VERSION",
				name)
		}
	}
	return nil
}

// versions has a version by package. An empty one means that it is not installed.
type versions map[string]string

func parseVersions(listing string) versions {
	all := versions{}
	for line := range strings.Lines(listing) {
		name, version, _ := strings.Cut(strings.TrimSpace(line), " ")
		if all[name] != "" { // as kernels are, side by side
			name += "-" + version
		}
		all[name] = version
	}
	return all
}

// A request is what a manager is asked to do. An install with an empty version takes any.
type request struct {
	install versions
	remove  []string
}

func (r request) isEmpty() bool { return len(r.install)+len(r.remove) == 0 }

// A manager is apt or dnf. Its scripts are built from names and versions that are safe in a shell, or quoted.
type manager interface {
	// list is a script that prints a name and a version for each installed package.
	list() string
	refresh() string
	// trials are commands that change nothing, and print what a request would. They may fail once they have.
	trials(r request) []string
	// effect reads what they print, as the new version of each package that would change.
	effect(output string) versions
	perform(r request) string
	// offers reports whether a version can be installed.
	offers(ctx context.Context, host kind.Reader, name, version string) (bool, error)
}

func (p *Package) manager(ctx context.Context, host kind.Reader) (manager, error) {
	name := p.Manager
	if name == "auto" {
		found, err := host.Query(ctx, kind.Command{Script: `command -v apt-get || command -v dnf || :`, Tidy: true})
		if err != nil {
			return nil, err
		}
		name = strings.TrimSuffix(path.Base(strings.TrimSpace(found)), "-get")
	}
	switch name {
	case "apt":
		return apt{}, nil
	case "dnf":
		return dnf{}, nil
	}
	return nil, kind.Permanent(errors.New("the host has neither apt-get nor dnf. Use a command step"))
}

// planning is one Plan. The work lists the packages before and after it, in files of the run that start with stem.
type planning struct {
	*Package
	req     kind.Request
	manager manager
	stem    string
	now     versions
}

// Plan implements kind.Step.
func (p *Package) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if err := p.Validate(); err != nil {
		return change, kind.Permanent(err)
	}
	x := planning{Package: p, req: req}
	x.manager, err = p.manager(ctx, req.Host)
	if err != nil {
		return change, err
	}
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	x.stem = path.Join(dir, req.ID+".packages")
	x.now, err = x.read(ctx, x.manager.list())
	switch {
	case err != nil:
		return change, err
	case req.Direction == kind.Rollback:
		return x.planUndo(ctx)
	}
	return x.planChange(ctx)
}

func (x planning) command(script string) kind.Command {
	return kind.Command{Script: "set -e; export LC_ALL=C\n" + script, Env: map[string]string{"STEM": x.stem}}
}

func (x planning) read(ctx context.Context, script string) (versions, error) {
	listing, err := x.req.Host.Query(ctx, x.command(script))
	return parseVersions(listing), err
}

func (x planning) simulate(ctx context.Context, r request) (versions, error) {
	effect := versions{}
	for _, trial := range x.manager.trials(r) {
		output, err := x.req.Host.Query(ctx, x.command(trial))
		exit, failed := errors.AsType[*kind.ExitError](err)
		switch {
		case failed && strings.Contains(exit.Stdout, "Transaction Summary"):
			output = exit.Stdout
		case failed:
			return nil, refusal{exit}
		case err != nil:
			return nil, err
		}
		maps.Copy(effect, x.manager.effect(output))
	}
	return effect, nil
}

// architecture may end a name. Only the manager knows whether that is the one which is installed.
var architecture = regexp.MustCompile(`(:\w+|\.(noarch|x86_64|i686|aarch64|ppc64le|s390x))$`)

// unmet is what the step asks for that is not so yet.
func (x planning) unmet() request {
	r := request{install: versions{}}
	for _, given := range x.Names {
		name, version, _ := strings.Cut(given, "=")
		has := x.now[name]
		fits := has != "" && !strings.HasSuffix(has, unfinished) && (version == "" || version == has)
		switch {
		case x.State == "absent" && (has != "" || x.now[architecture.ReplaceAllString(name, "")] != ""):
			r.remove = append(r.remove, name)
		case x.State != "absent" && !fits:
			r.install[name] = version
		}
	}
	return r
}

// unfinished ends the version of a package that is half installed.
const unfinished = " (unfinished)"

func (x planning) planChange(ctx context.Context) (kind.Change, error) {
	r := x.unmet()
	if r.isEmpty() {
		return kind.Change{}, nil
	}
	change := kind.Change{Pending: true, Summary: r.String(), Maybe: x.Refresh && x.req.Attempt == nil}
	change.Reversal = "bring back the packages as they were, and leave their settings, users and data"
	work := "{ " + strings.Join(x.manager.trials(r), " || :; ") + ` || :; } </dev/null >>"$STEM.trials" 2>&1` + "\n" +
		x.manager.perform(r)
	if x.Refresh {
		work = x.manager.refresh() + "\n" + work
	}
	command := x.command(fmt.Sprintf(recordScript, x.manager.list(), work))
	command.Tail = true
	change.Work = []kind.Operation{command}

	effect, err := x.simulate(ctx, r)
	cutShort := x.req.Phase == kind.Begun && x.req.Outcome == nil // so that the manager may be unable to say
	switch {
	case err != nil && (change.Maybe || cutShort) && errors.As(err, new(refusal)):
		effect = versions{} // the best guess
		for name, version := range r.install {
			effect[name] = cmp.Or(version, "the newest")
		}
		for _, name := range r.remove {
			effect[name] = ""
		}
	case err != nil, len(effect) == 0 && !change.Maybe && !cutShort: // the name is one that another package provides
		return kind.Change{}, err
	}
	change.Diff = x.differences(effect)
	for _, name := range slices.Sorted(maps.Keys(effect)) {
		old := strings.TrimSuffix(x.now[name], unfinished)
		if old == "" || old == effect[name] {
			continue
		}
		change.Disrupts = true // its scripts may restart a service
		offered, err := x.manager.offers(ctx, x.req.Host, name, old)
		if err != nil {
			return change, err
		}
		switch {
		case !offered:
			change.Irreversible = true
			change.Warnings = append(change.Warnings, fmt.Sprintf("no source has %s %s any more", name, old))
		case x.Refresh:
			change.Warnings = append(change.Warnings, fmt.Sprintf("a rollback needs %s %s, which the refreshed "+
				"lists may lack", name, old))
		}
	}
	return change, nil
}

const recordScript = `save() { (%s) >"$STEM.part" && sync "$STEM.part" && mv "$STEM.part" "$STEM.$1"; }
[ -e "$STEM.before" ] || save before
rm -f "$STEM.after"
trap 'save after' EXIT
%s`

func (x planning) differences(effect versions) (diff undo.Differences) {
	for _, name := range slices.Sorted(maps.Keys(effect)) {
		diff.Add("", name, x.now[name], effect[name])
	}
	return diff
}

func (r request) String() string {
	var parts []string
	if len(r.install) > 0 {
		parts = append(parts, "install "+strings.Join(r.install.words("="), ", "))
	}
	if len(r.remove) > 0 {
		parts = append(parts, "remove "+strings.Join(r.remove, ", "))
	}
	return cmp.Or(strings.Join(parts, ", and "), "leave the packages as they are")
}

// words lists the packages, each with a separator before any version.
func (v versions) words(separator string) (words []string) {
	for _, name := range slices.Sorted(maps.Keys(v)) {
		words = append(words, strings.TrimSuffix(name+separator+v[name], separator))
	}
	return words
}
