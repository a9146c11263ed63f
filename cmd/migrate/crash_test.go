package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const crashData = "../../testdata/crash"

// After a killed rollback, resume and rollback have the same goal, so by default they take turns.
var thorough = flag.Bool("thorough", false, "follow each killed rollback with both resume and rollback")

// TestKillAnywhere kills an apply and a rollback at each of their journal records.
// From each of those points, both resume and rollback must reach the right end.
func TestKillAnywhere(t *testing.T) {
	t.Parallel()
	whole := newTrial(t)
	whole.migrate("apply")
	whole.mustBeMoved()
	applied := whole.records()
	whole.migrate("rollback")
	whole.mustBeAsBefore()
	forward := pointsOf(applied)
	backward := pointsOf(whole.records()[len(applied):])

	type ending struct {
		at      point
		command string
	}
	var endings []ending
	for i, at := range backward {
		for j, command := range []string{"resume", "rollback"} {
			if *thorough || i%2 == j {
				endings = append(endings, ending{at, command})
			}
		}
	}
	// A rollback needs a finished apply, so the resumed ones serve.
	for i := range max(len(forward), len(endings)) {
		var name []string
		if i < len(forward) {
			name = append(name, fmt.Sprintf("apply %s then resume", forward[i]))
		}
		if i < len(endings) {
			name = append(name, fmt.Sprintf("rollback %s then %s", endings[i].at, endings[i].command))
		}
		t.Run(strings.Join(name, ","), func(t *testing.T) {
			t.Parallel()
			r := newTrial(t)
			if i < len(forward) {
				r.kill("apply", forward[i])
				r.migrate("resume")
			} else {
				r.migrate("apply")
			}
			r.mustBeMoved()
			if i < len(endings) {
				r.kill("rollback", endings[i].at)
				r.migrate(endings[i].command)
				r.mustBeAsBefore()
			}
		})
	}
	for _, at := range forward {
		t.Run(fmt.Sprintf("apply %s then rollback", at), func(t *testing.T) {
			t.Parallel()
			r := newTrial(t)
			r.kill("apply", at)
			r.migrate("rollback")
			r.mustBeAsBefore()
		})
	}
}

// entry is the part of a journal record that tells kill points apart.
type entry struct {
	Type   string
	Result struct{ Changed bool }
}

// A point is where a controller dies: just after its nth record is written, or just before.
type point struct {
	n      int
	kind   string
	before bool
}

func (p point) String() string {
	return fmt.Sprintf("%s %d %s", map[bool]string{true: "before", false: "after"}[p.before], p.n, p.kind)
}

// pointsOf lists the distinct points of a session. Just before a record is the
// same as just after the previous one, unless a host has changed in between.
func pointsOf(session []entry) (all []point) {
	for i, e := range session {
		if (e.Type == "done" && e.Result.Changed) || e.Type == "end" || (i > 0 && session[i-1].Type == "lock") {
			all = append(all, point{i + 1, e.Type, true})
		}
		all = append(all, point{i + 1, e.Type, false})
	}
	return all
}

// A trial is one run of the playbook in crashData, on two hosts of its own.
type trial struct {
	*testing.T
	cluster *testCluster
	before  snapshot
}

const token, salt = "token-of-the-operator", "salt-of-the-host"

func newTrial(t *testing.T) *trial {
	r := &trial{T: t}
	var err error
	r.cluster, err = startCluster(t.TempDir(), "--hosts", "2")
	r.check(err)
	t.Cleanup(func() { r.check(r.cluster.close()) })
	r.check(r.cluster.furnish(filepath.Join(crashData, "each")))
	r.check(r.cluster.startApp())
	r.before, err = r.cluster.snapshot()
	r.check(err)
	return r
}

func (r *trial) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *trial) migrate(command string, hooks ...hook) {
	r.Helper()
	playbook, err := filepath.Abs(filepath.Join(crashData, "playbook"))
	r.check(err)
	args := map[string][]string{
		"apply":  {playbook, "-i", "inventory.hcl", "--approve", "prepared"},
		"resume": {"--approve", "prepared"},
	}[command]
	encoded, err := json.Marshal(hooks)
	r.check(err)
	cmd := exec.Command("migrate", append([]string{command, "--yes", "--var", "token=" + token}, args...)...)
	cmd.Dir = r.cluster.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.cluster.dir, hooksVariable + "=" + string(encoded)}
	output, err := cmd.CombinedOutput()
	code, err := exitCode(err)
	r.check(err)
	r.Logf("migrate %s\n%s", command, output)

	want := exitOK
	if len(hooks) > 0 {
		want = signalled
	}
	if code != want {
		r.Fatalf("the exit code of %s is %d, want %d", command, code, want)
	}
	written := string(output) + strings.Join(r.lines(), "")
	if strings.Contains(written, token) ||
		strings.Contains(written, salt) {
		r.Fatalf("%s has put a secret in its output or its journal", command)
	}
}

// kill gets to just before a record by dropping it: nothing has acted on it.
func (r *trial) kill(command string, at point) {
	r.Helper()
	r.migrate(command, hook{Event: strconv.Itoa(len(r.lines()) + at.n), Action: kill})
	if lines := r.lines(); at.before {
		r.check(os.WriteFile(r.journal(), []byte(strings.Join(lines[:len(lines)-1], "")), 0o600))
	}
}

func (r *trial) journal() string { return latestJournal(filepath.Join(r.cluster.dir, defaultStateDir)) }

func (r *trial) lines() []string { return slices.Collect(strings.Lines(r.read(r.journal()))) }

func (r *trial) records() (all []entry) {
	for _, line := range r.lines() {
		var e entry
		r.check(json.Unmarshal([]byte(strings.SplitN(line, " ", 3)[2]), &e))
		all = append(all, e)
	}
	return all
}

// read returns "" for a file that does not exist.
func (r *trial) read(path string) string {
	content, err := os.ReadFile(path)
	if !os.IsNotExist(err) {
		r.check(err)
	}
	return string(content)
}

func (r *trial) mustHold(host, name string, oneOf ...string) {
	r.Helper()
	if got := r.read(r.cluster.path(host, name)); !slices.Contains(oneOf, got) {
		r.Fatalf("%s holds %q, want one of %q", filepath.Join(host, name), got, oneOf)
	}
}

const (
	started   = "PORT=8080\n"
	moved     = started + "PORT=8443 drained\n"
	movedBack = moved + "PORT=8080 drained\n"
)

func (r *trial) mustBeMoved() {
	r.Helper()
	r.mustHold("n1", "etc/notes/new", token+" "+salt+"\n")
	r.mustHold("", "announced", "once\n")
	for _, host := range r.cluster.names {
		r.mustHold(host, "etc/default/app", "# The app's settings.\nPORT=8443\n")
		r.mustHold(host, "run/starts", moved)
	}
	r.mustBeAtRest()
}

func (r *trial) mustBeAsBefore() {
	r.Helper()
	now, err := r.cluster.snapshot()
	r.check(err)
	r.check(now.sameFiles(r.before))
	for _, host := range r.cluster.names {
		r.mustHold(host, "run/starts", started, movedBack)
	}
	r.mustBeAtRest()
}

func (r *trial) mustBeAtRest() {
	r.Helper()
	r.mustHold("", "violations", "")
	if drained, _ := filepath.Glob(r.cluster.path("n*", "drained")); len(drained) > 0 {
		r.Fatalf("still drained: %v", drained)
	}
	if locked := r.cluster.locked(); len(locked) > 0 {
		r.Fatalf("still locked: %v", locked)
	}
	for _, host := range r.cluster.names {
		_, err := r.cluster.run(host, "systemctl is-active app")
		r.check(err)
	}
}
