package etcd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Trial is the check that etcd accepts a member's settings as they will be. It runs the program with a data folder that
// cannot exist, so that it ends right after it has judged them, and before it opens a port.
type Trial struct {
	Running
	Edits   map[string]Edit `arg:"edits" doc:"Edits to test, which have not been made yet."`
	Program string          `arg:"program" doc:"Binary to test: the path output of an etcd_stage step. By default, the running binary."`
	Version string          `arg:"version" doc:"Version that the binary must have."`
}

// TrialKind defines the check "etcd_accepts".
func TrialKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_accepts",
		Check: &Trial{},
		Summary: "Passes when etcd accepts a member's settings with the given edits. The check stops nothing, and " +
			"opens no port.",
		Example: changesExample + `
check "etcd_accepts" "trial" {
  hosts  = group.etcd
  member = data.member[host.name]
  edits  = data.changes[host.name].edits
}
`,
	}
}

// forTrial keeps the program away from the member's data and its log.
func forTrial() map[string]string {
	return map[string]string{
		"data-dir": "/dev/null/trial", "wal-dir": "", "log-outputs": "", "log-output": "", "enable-log-rotation": "",
	}
}

var (
	reachedData = regexp.MustCompile(`failed to list data directory|error listing data dir`)
	complaint   = regexp.MustCompile(`flag provided but not defined: .*|invalid (?:boolean )?value .*|` +
		`error verifying flags, .*|"failed to verify flags","error":"(.*)"|` +
		`conflicting environment variable.*|panic: .*`)
	printedVersion = regexp.MustCompile(`etcd Version: (\S+)`)
)

// Check implements kind.Check.
func (t *Trial) Check(ctx context.Context, req kind.Request) error {
	in, err := t.inspect(ctx, req.Host)
	if err != nil {
		return err
	}
	host := req.Host.Other(t.Member.Host)
	program := t.Program
	if program == "" {
		program, err = inProcess(ctx, host, t.Member.Unit, `printf /proc/%s/exe "$pid"`)
	}
	if err != nil {
		return err
	}
	values := map[string]string{}
	for setting, e := range t.Edits {
		values[setting] = e.Value
	}

	// A variable or a key that etcd does not know is ignored, and a flag is not.
	output, err := host.Query(ctx, trialCommand(program, append(asFlags(values), "--version")))
	if err != nil {
		return err
	}
	version := printedVersion.FindStringSubmatch(output)
	if version == nil {
		return wouldNotStart(output)
	}
	if t.Version != "" && version[1] != t.Version {
		return kind.Permanent(fmt.Errorf("the new etcd is %s, not %s. Apply again with the right file or to_version",
			version[1], t.Version))
	}
	maps.Copy(values, forTrial())
	command, err := in.startWith(program, values)
	if err != nil {
		return kind.Permanent(err)
	}
	output, err = host.Query(ctx, command)
	if err != nil || reachedData.MatchString(output) {
		return err
	}
	return wouldNotStart(output)
}

func wouldNotStart(output string) error {
	lines := strings.Split(strings.TrimSpace(output), "\n")
	said := lines[len(lines)-1]
	if found := complaint.FindStringSubmatch(output); found != nil {
		said = cmp.Or(found[1], found[0])
	}
	return kind.Permanent(fmt.Errorf("etcd would not start, and says: %.300s\nCorrect that setting, or the program",
		strings.ReplaceAll(said, `\"`, `"`)))
}

func asFlags(values map[string]string) (flags []string) {
	for _, setting := range slices.Sorted(maps.Keys(values)) {
		if values[setting] != "" {
			flags = append(flags, "--"+setting+"="+values[setting])
		}
	}
	return flags
}

func trialCommand(program string, args []string) kind.Command {
	script := shell.Word(program)
	for _, arg := range args {
		script += " " + shell.Word(arg)
	}
	return kind.Command{Script: script + " 2>&1 || :", Env: map[string]string{}}
}

// startWith returns the command that runs a program with the process's settings, but for some values.
func (in *installation) startWith(program string, values map[string]string) (kind.Command, error) {
	if in.config != "" {
		file := files.Edit{Content: in.contents[in.config]}
		for _, setting := range slices.Sorted(maps.Keys(values)) {
			if err := (Edit{Source{Format: formatYAML}, values[setting]}).apply(&file, setting); err != nil {
				return kind.Command{}, err
			}
		}
		command := trialCommand(program, []string{"--config-file", "/dev/stdin"})
		command.Script = "cat | " + command.Script // a socket cannot be opened by that name
		command.Stdin = file.Content
		return command, nil
	}
	args, env := in.args[1:], maps.Clone(in.env)
	maps.DeleteFunc(env, func(name, _ string) bool { return !strings.HasPrefix(name, "ETCD_") })
	for setting := range values {
		args = edit.WithoutFlag(args, setting)
		delete(env, variableFor(setting))
	}
	command := trialCommand(program, slices.Concat(args, asFlags(values)))
	command.Env = env
	return command, nil
}

// InEffect is the check that a member's process has some settings.
type InEffect struct {
	Running
	Edits   map[string]Edit `arg:"edits" doc:"Edits that the process must have been started with."`
	Version string          `arg:"version" doc:"Version that the member must report."`
}

// InEffectKind defines the check "etcd_runs_with".
func InEffectKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_runs_with",
		Check: &InEffect{},
		Summary: "Passes when a member's process has the given settings: on its command line, in its environment, " +
			"or in a config file that is older than the process.",
		Example: changesExample + `
check "etcd_runs_with" "in_effect" {
  hosts  = group.etcd
  member = data.member[host.name]
  edits  = data.changes[host.name].edits
}
`,
	}
}

// Check implements kind.Check.
func (c *InEffect) Check(ctx context.Context, req kind.Request) error {
	in, err := c.inspect(ctx, req.Host)
	if err != nil {
		return err
	}
	for _, setting := range slices.Sorted(maps.Keys(c.Edits)) {
		e := c.Edits[setting]
		if has := in.value(setting); !sameValue(setting, has, e.Value) {
			return fmt.Errorf("the process has %s=%q, and %s has %q. If something else sets it too, take it out "+
				"there. If the member has yet to restart, run etcd-reconfigure with no settings",
				setting, has, e.Source.File, e.Value)
		}
	}
	if in.config != "" && len(c.Edits) > 0 {
		if err := in.requireConfigRead(ctx, req.Host.Other(c.Member.Host)); err != nil {
			return err
		}
	}
	status, err := new(Routes).status(ctx, req.Host, c.Member)
	if err == nil && c.Version != "" && status.Version != c.Version {
		return fmt.Errorf("the member runs etcd %s, not %s. See what starts it, with: %s", status.Version, c.Version,
			daemon.Named(c.Member.Unit).Advice().Show)
	}
	return err
}

func (in *installation) requireConfigRead(ctx context.Context, host kind.Reader) error {
	started, _, err := daemon.Started(ctx, host, daemon.Named(in.Name))
	if err != nil {
		return err
	}
	env := map[string]string{"FILE": in.config}
	output, err := host.Query(ctx, kind.Command{Script: `stat -Lc %Y "$FILE"`, Env: env})
	var written int64
	if err == nil {
		_, err = fmt.Sscan(output, &written)
	}
	if err == nil && written > started.Unix() {
		return fmt.Errorf("%s is newer than the process. Restart the member, as etcd-reconfigure does with no settings",
			in.config)
	}
	return err
}
