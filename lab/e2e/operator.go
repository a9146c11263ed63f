//go:build e2e

package e2e

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/nspawn"
)

// The exit codes of migrate.
const (
	Done       = 0
	Refused    = 1
	HasChanges = 2
	RolledBack = 3
	PartWay    = 4
	Paused     = 5

	killed = -1 // as package os reports a signal
)

// An Operator runs the product on a lab, in the folder that holds inventory.hcl. Whatever goes wrong ends the test.
type Operator struct {
	*lab.Lab
	Env   []string // beside PATH and HOME, all that the programs get
	Names string   // a file of the folder that they see as /etc/hosts, if any

	t       *testing.T
	printed *strings.Builder // by every command so far
}

// Boot starts real hosts that last as long as the test.
func Boot(t *testing.T, hosts int, packages ...string) Operator {
	t.Helper()
	l, err := nspawn.Start(t.Context(), nspawn.Config{Dir: t.TempDir(), Hosts: hosts, Packages: packages})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return Operator{Lab: l, t: t, printed: new(strings.Builder)}
}

// Migrate runs the product, which must end with the given code.
func (o Operator) Migrate(exit int, args ...string) Output {
	o.t.Helper()
	return o.run(o.t.Context(), buildMigrate, exit, args)
}

// KillAt runs a command until the event that is given as "TYPE BLOCK [HOST]", and ends it there with SIGKILL.
func (o Operator) KillAt(event string, args ...string) {
	o.t.Helper()
	o.run(o.t.Context(), buildOutsider, killed, append([]string{"--kill-at", event}, args...)).Says(event)
}

func (o Operator) environment() []string {
	const shortWatch = "MIGRATE_VAR_watch_clients=1s" // the default would only make the etcd playbooks slower
	return append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + o.Dir, shortWatch, "MIGRATE_FULL=1"}, o.Env...)
}

func (o Operator) run(ctx context.Context, build func() (string, error), exit int, args []string) Output {
	o.t.Helper()
	program, err := build()
	must(o.t, err)
	words := append([]string{program}, args...)
	if o.Names != "" {
		const withNames = `mount --bind "$0" /etc/hosts && exec "$@"`
		words = append([]string{"unshare", "--mount", "sh", "-c", withNames, o.Names}, words...)
	}
	cmd, start := o.Command(ctx, words[0], words[1:]...), time.Now()
	cmd.Env = o.environment()
	output, err := cmd.CombinedOutput()
	o.printed.Write(output)
	o.t.Logf("%s %s: %v after %v", filepath.Base(program), strings.Join(args, " "), cmd.ProcessState,
		time.Since(start).Round(time.Millisecond))
	if cmd.ProcessState == nil || cmd.ProcessState.ExitCode() != exit {
		o.t.Fatalf("want exit code %d, got %v:\n%s", exit, err, output)
	}
	return Output{string(output), o.t}
}

// CheckDurations requires that a plan puts each of these variables to use as one.
func (o Operator) CheckDurations(plan []string, variables ...string) {
	o.t.Helper()
	for _, name := range variables {
		o.Migrate(Refused, append(slices.Clone(plan), "--var", name+"=soon")...).Says("a positive time")
	}
}

// On runs a script as a host's administrator, and returns its output without the final newline.
func (o Operator) On(h *lab.Host, script string) string {
	o.t.Helper()
	output, err := h.Run(o.t.Context(), script)
	must(o.t, err)
	return strings.TrimSuffix(output, "\n")
}

// Await repeats a script on a host until it succeeds.
func (o Operator) Await(h *lab.Host, script string) {
	o.t.Helper()
	must(o.t, lab.Wait(o.t.Context(), h.Name, func(ctx context.Context) error {
		_, err := h.Run(ctx, script)
		return err
	}))
}

// Read returns a file of the operator's folder.
func (o Operator) Read(name string) string {
	o.t.Helper()
	content, err := os.ReadFile(filepath.Join(o.Dir, name))
	must(o.t, err)
	return string(content)
}

// Write creates or replaces a file in the operator's folder.
func (o Operator) Write(name, content string) {
	o.t.Helper()
	must(o.t, os.WriteFile(filepath.Join(o.Dir, name), []byte(content), 0o644))
}

// Output is what a command printed, on both streams.
type Output struct {
	Text string

	t *testing.T
}

// Says fails the test unless the output has every phrase, however its lines are wrapped.
func (o Output) Says(phrases ...string) {
	o.t.Helper()
	text := strings.Join(strings.Fields(o.Text), " ")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			o.t.Errorf("the output does not say %q:\n%s", phrase, o.Text)
		}
	}
}
