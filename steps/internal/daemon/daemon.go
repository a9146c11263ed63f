// Package daemon hides what keeps a program running: systemd, the kubelet, Docker or Docker Compose.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Daemon is a program under a manager. Its String is what Named takes.
type Daemon interface {
	fmt.Stringer
	// Define says how the next start would run it. The error wraps fs.ErrNotExist if the manager does not know it.
	Define(context.Context, kind.Reader) (Definition, error)
	// Plan is that of a step that reaches the goal, or undoes it.
	Plan(context.Context, kind.Request, Goal) (kind.Change, error)
	// Audit says what its next start would bring in, besides the work in the request's Own, which must be set.
	Audit(context.Context, kind.Request) ([]kind.Unplanned, error)
	// Advice is for an operator to run on the host.
	Advice() Advice

	// locate returns a script that sets pid to the main process, or to nothing.
	locate(context.Context, kind.Reader) (kind.Command, error)
	// stoppedBy reports whether a command is the work with which Plan stops it.
	stoppedBy(kind.Command) bool
}

// The prefixes of the names that are not systemd's.
const (
	PodPrefix     = "pod:"     // and the path of a static pod's manifest
	DockerPrefix  = "docker:"  // and a container's name
	ComposePrefix = "compose:" // and PROJECT:SERVICE:FILE
)

// Named returns the daemon with a name.
func Named(name string) Daemon {
	if manifest, ok := strings.CutPrefix(name, PodPrefix); ok {
		return pod(manifest)
	}
	if container, ok := strings.CutPrefix(name, DockerPrefix); ok {
		return docker(container)
	}
	if rest, ok := strings.CutPrefix(name, ComposePrefix); ok {
		return parseCompose(rest)
	}
	return unit(name)
}

// Goal is the state that a daemon should be in.
type Goal struct {
	Run              bool
	ToleratesCrashes bool // wait on while the manager starts it again after a crash
	Reload           bool // after edits, in place of a restart. See [Reloadable]
	Requested        bool // the restart that is pending follows no edit
}

// Advice holds shell commands.
type Advice struct{ Start, Stop, Restart, Log, Show string }

// Definition is what a daemon is started from: a container's document, or else systemd's files.
type Definition struct {
	Name      string // in full
	Container *Container

	UnitFiles, EnvironmentFiles []string // later ones win
	Unset                       []string // variables that the program does not get, whatever those say
}

// Container is a static pod's first container, one of Docker's, or a service of Docker Compose.
type Container struct {
	// File is where an edit of Text goes, and need not exist yet. Idle is where a Text goes that must not start by
	// itself.
	File kind.File
	Idle string
	Text []byte

	Lists  []Words // the command, then its arguments
	Env    map[string]string
	Labels map[string]string // for a pod, its annotations
	Mounts map[string]string // the host's paths, by the container's

	// Image is what it is made from, and ImageKey where Text has that.
	Image, ImageKey string
	// EnvKey is where Text has Env, as a map or a list of NAME=VALUE, if it can be edited there.
	EnvKey string
	// Companions are the other files that Text needs.
	Companions []string

	prerequisites kind.Command // prints what a host lacks to run it
	differs       kind.Command // if any, prints why a restart would make another container than the one that runs
	copyOut       kind.Command // takes FILES and INTO
}

// Fits returns nil if another host could run the container.
func (c *Container) Fits(ctx context.Context, host kind.Reader) error {
	lacks, err := host.Query(ctx, c.prerequisites)
	if err == nil && lacks != "" {
		return errors.New(strings.TrimSpace(lacks))
	}
	return err
}

// Differs says why a restart would make another container than the one that runs, or nothing.
func (c *Container) Differs(ctx context.Context, host kind.Reader) (string, error) {
	if c.differs.Script == "" {
		return "", nil
	}
	why, err := host.Query(ctx, c.differs)
	return strings.TrimSpace(why), err
}

// Mounted reports whether the host keeps a path of the container's.
func (c *Container) Mounted(name string) bool {
	for dir := path.Clean(name); dir != "/" && dir != "."; dir = path.Dir(dir) {
		if _, mounted := c.Mounts[dir]; mounted {
			return true
		}
	}
	return false
}

// CopyOut returns a command that copies into a folder those of files that the image has. They have no spaces.
func (c *Container) CopyOut(files []string, folder string) kind.Command {
	command := c.copyOut
	command.Env = with(with(command.Env, "FILES", strings.Join(files, " ")), "INTO", folder)
	return command
}

// Words is a list in a container's Text.
type Words struct {
	Key   string
	Words []string
}

// Args is the whole command line.
func (c *Container) Args() (all []string) {
	for _, list := range c.Lists {
		all = append(all, list.Words...)
	}
	return all
}

// OnHost turns a path as a program sees it into the host's. c may be nil.
func (c *Container) OnHost(name string) string {
	if c == nil || !path.IsAbs(name) {
		return name
	}
	name = path.Clean(name)
	for dir := name; dir != "/"; dir = path.Dir(dir) {
		if source, ok := c.Mounts[dir]; ok {
			return path.Join(source, strings.TrimPrefix(name, dir))
		}
	}
	return name
}

// ErrNotRunning is wrapped by the error of WithProcess.
var ErrNotRunning = errors.New("is not running")

// WithProcess runs a tidy, read-only script with pid set to the daemon's main process, and UNIT to its name.
func WithProcess(ctx context.Context, host kind.Reader, d Daemon, script string) (string, error) {
	const notRunning = 86
	command, err := d.locate(ctx, host)
	if err != nil {
		return "", err
	}
	command.Script += fmt.Sprintf("\n[ -d \"/proc/${pid:-0}\" ] || exit %d\n%s", notRunning, script)
	command.Env = with(command.Env, "UNIT", d.String())
	command.Tidy = true
	output, err := host.Query(ctx, command)
	if exit, ok := errors.AsType[*kind.ExitError](err); ok && exit.Code == notRunning {
		return "", fmt.Errorf("%s %w", d, ErrNotRunning)
	} else if ok && exit.Stderr != "" {
		return "", errors.New(strings.TrimSpace(exit.Stderr))
	}
	return output, err
}

// StartedMargin is how much later than the truth [Started] may be, from rounding the boot's time and the ticks.
const StartedMargin = 2 * time.Second

// Started returns a moment that is no earlier than the start of the daemon's process, and the time now, by the host's
// clock.
func Started(ctx context.Context, host kind.Reader, d Daemon) (started, now time.Time, err error) {
	output, err := WithProcess(ctx, host, d, `set -- $(sed 's/.*) //' "/proc/$pid/stat") && echo $(($(sed -n `+
		`'s/^btime //p' /proc/stat) + ${20} / 100)) "$(date +%s)"`)
	var from, to int64
	if err == nil {
		_, err = fmt.Sscan(output, &from, &to)
	}
	return time.Unix(from, 0).Add(StartedMargin), time.Unix(to, 0), err
}

// Environment returns the variables of the daemon's process.
func Environment(ctx context.Context, host kind.Reader, d Daemon) (map[string]string, error) {
	output, err := WithProcess(ctx, host, d, `cat "/proc/$pid/environ"`)
	return ParseEnvironment(output), err
}

// ParseEnvironment reads a process's variables as /proc has them.
func ParseEnvironment(text string) map[string]string {
	env := map[string]string{}
	for pair := range strings.SplitSeq(text, "\x00") {
		if name, value, ok := strings.Cut(pair, "="); ok {
			env[name] = value
		}
	}
	return env
}

func with(env map[string]string, name, value string) map[string]string {
	all := map[string]string{name: value}
	maps.Copy(all, env)
	return all
}

// logOf returns a daemon's last lines as a clause for an error, or "" if they cannot be had.
func logOf(ctx context.Context, host kind.Reader, d Daemon) string {
	output, err := host.Query(ctx, kind.Command{Script: "{ " + d.Advice().Log + "; } 2>&1"})
	output = strings.TrimSpace(output)
	if err != nil || output == "" {
		return ""
	}
	return ". Its log ends:\n" + output
}

// reversal is the verb that brings a daemon back to how it was, once it runs or does not.
func reversal(ran, runs bool) string {
	switch {
	case !ran:
		return "stop"
	case runs:
		return "restart"
	}
	return "start"
}
