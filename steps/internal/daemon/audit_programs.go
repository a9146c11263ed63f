package daemon

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// script is a wrapper that starts the program, or a file that one sources.
type script struct{ name, text string }

const scriptsScript = `while IFS= read -r name; do
	[ -f "$name" ] && [ "$(head -c 2 "$name" | tr -d '\0')" = '#!' ] && printf '%s\0' "$name"
done 2>/dev/null; true`

var sourced = regexp.MustCompile(`(?m)(?:^|[;&|{(]|then|do)[ \t]*(?:\.|source)[ \t]+["']?(/[^\s;"'&|)]+)`)

// wrappers returns the scripts that a command line runs, and the files that those source, as the next start will find
// them.
func (a *audit) wrappers(ctx context.Context, command []string) (all []script, err error) {
	if len(command) == 0 {
		return nil, nil
	}
	var names []string
	if isLauncher(command[0]) {
		all = append(all, script{text: strings.Join(command[1:], "\n")})
		names = strings.Fields(all[0].text)
	} else {
		names = slices.Clone(command[:1])
	}
	for i, name := range names {
		names[i] = a.onHost(name)
	}
	if lines := asLines(names); len(lines) > 0 {
		output, err := a.actual.Query(ctx, kind.Command{Script: scriptsScript, Stdin: lines, Tidy: true})
		if err != nil {
			return nil, err
		}
		for _, name := range strings.FieldsFunc(output, func(r rune) bool { return r == 0 }) {
			all = append(all, script{name, string(a.planned(ctx, name))})
		}
	}
	for i := 0; i < len(all); i++ {
		for _, match := range sourced.FindAllStringSubmatch(all[i].text, -1) {
			name := a.onHost(match[1])
			if name != "" && !slices.ContainsFunc(all, func(s script) bool { return s.name == name }) {
				all = append(all, script{name, string(a.planned(ctx, name))})
			}
		}
	}
	return all, nil
}

// sameScript says whether a file is what one of the processes runs, and otherwise prints its digest.
// /proc has the program even after it has been replaced.
const sameScript = `
for pid in $PIDS; do [ ! "$FILE" -ef "/proc/$pid/exe" ] || exec echo same; done
now=$(sha256sum <"$FILE")
for pid in $PIDS; do [ "$(sha256sum <"/proc/$pid/exe")" != "$now" ] || exec echo same; done 2>/dev/null
printf %s "${now%% *}"`

// binaries finds the programs that are no longer the ones that run. command is what the manager starts.
func (a *audit) binaries(ctx context.Context, command []string, scripts []script) error {
	var names, pids []string
	if len(command) > 0 && !slices.ContainsFunc(scripts, func(s script) bool {
		return s.name == a.onHost(command[0])
	}) {
		names = append(names, command[0])
	}
	for _, p := range a.processes {
		pids = append(pids, p.pid)
		if strings.Contains(p.args[0], "/") {
			names = append(names, p.absolute(p.args[0]))
		} else {
			for dir := range strings.SplitSeq(p.env["PATH"], ":") {
				names = append(names, path.Join(dir, p.args[0]))
			}
		}
		names = append(names, p.exe)
	}
	names = slices.DeleteFunc(names, isLauncher)
	for i, name := range names {
		names[i] = a.onHost(name)
	}
	found, err := statFiles(ctx, a.actual, names)
	if err != nil {
		return err
	}
	for _, name := range names {
		file, exists := found[name]
		// A program that hands over to another is never the one that runs, so only its times can tell.
		runsFrom := slices.ContainsFunc(a.processes, func(p process) bool {
			return p.replaced && a.onHost(p.exe) == file.real
		})
		suspect := runsFrom || latest(file.changed, file.moved).After(a.started)
		if !exists || file.isDir || !suspect || !a.first(file) {
			continue
		}
		same, err := a.actual.Query(ctx, kind.Command{
			Script: sameScript,
			Env:    map[string]string{"FILE": name, "PIDS": strings.Join(pids, " ")},
		})
		if err != nil {
			return err
		}
		if same == "same\n" || a.hasSent(file, same) {
			continue
		}
		file.changed = latest(file.changed, file.moved)
		own, err := a.isOwn(ctx, file)
		if err != nil {
			return err
		}
		if !own {
			a.pending(name, file.version, fmt.Sprintf("the binary %s is not the one that %s runs", name, a.name))
		}
	}
	return nil
}

// hasSent reports whether the run has streamed a content to a file, or has had that as the one to put back.
func (a *audit) hasSent(file fileStat, sha256 string) bool {
	return slices.ContainsFunc(a.req.Own.Attempts, func(attempt kind.Attempt) bool {
		return slices.ContainsFunc(attempt.Change.Diff, func(d kind.Difference) bool {
			before, after := d.Texts()
			return d.Subject == file.real && d.Key == "sha256" && (before == sha256 || after == sha256)
		})
	})
}

// imageScript prints the ID that a container's tag has now, if that is not the image that it runs.
const imageScript = `
set -- $("$TOOL" container inspect --format '{{.Image}} {{.Config.Image}}' "$NAME" 2>/dev/null)
now=$("$TOOL" image inspect --format '{{.Id}}' "$2" 2>/dev/null) || exit 0
[ "$now" = "$1" ] || echo "$2 $now"`

// images finds a moved tag behind a unit that makes a new container at each start.
func (a *audit) images(ctx context.Context) error {
	for _, p := range a.processes {
		name := flagValue(p.args, "name")
		if !slices.Contains([]string{"docker", "podman", "nerdctl"}, p.program()) || !slices.Contains(p.args, "run") ||
			name == "" {
			continue
		}
		output, err := a.actual.Query(ctx, kind.Command{
			Script: imageScript,
			Env:    map[string]string{"TOOL": p.program(), "NAME": name},
		})
		if err != nil {
			return err
		}
		if tag, id, moved := strings.Cut(strings.TrimSpace(output), " "); moved {
			a.movedTag(tag, id)
		}
	}
	return nil
}

// movedTag reports an image. A tag has no time, so it is taken to be the run's own once the run has run a command.
func (a *audit) movedTag(tag, id string) {
	if !slices.ContainsFunc(a.req.Own.Attempts, func(attempt kind.Attempt) bool { return attempt.Opaque }) {
		a.pending(tag, id, fmt.Sprintf("the image %s is not the one that %s runs", tag, a.name))
	}
}

// flagValue returns the last value of a flag with one dash or two. A flag that stands alone is "true".
func flagValue(args []string, name string) (value string) {
	for i, word := range args {
		flag, joined, hasValue := strings.Cut(word, "=")
		switch {
		case flag != "-"+name && flag != "--"+name:
		case hasValue:
			value = joined
		case i+1 < len(args) && !strings.HasPrefix(args[i+1], "-"):
			value = args[i+1]
		default:
			value = "true"
		}
	}
	return value
}
