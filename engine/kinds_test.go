package engine_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/kind"
)

// setting is a step whose wording depends on the build, and whose value on the world.
type setting struct {
	verb  string
	value *string
}

func (s *setting) Plan(context.Context, engine.Request) (engine.Change, error) {
	diff := []engine.Difference{{Key: "setting", Before: new(*s.value), After: new("new")}}
	return engine.Change{Pending: *s.value != "new", Summary: s.verb + " the setting", Diff: diff}, nil
}

func (s *setting) Apply(context.Context, *engine.Host, engine.Change) error {
	*s.value = "new"
	return nil
}

func TestASavedPlanIsHeldToValuesAndNotToSentences(t *testing.T) {
	dir, value := t.TempDir(), "old"
	build := func(verb string) *engine.Engine {
		return &engine.Engine{StateDir: dir, Kinds: []engine.Kind{{Name: "setting", Step: &setting{verb, &value}}}}
	}
	playbook := filepath.Join(dir, "p.hcl")
	text := "checkpoint \"first\" {}\nstep \"setting\" \"a\" { via = \"local\" }\n"
	if err := os.WriteFile(playbook, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	plan, err := build("create").Plan(t.Context(), engine.Input{Playbook: playbook, Inventory: "unused,"})
	if err != nil {
		t.Fatal(err)
	}

	value = "other"
	if _, err := build("create").ApplyPlan(t.Context(), engine.PlanInput{Plan: plan},
		engine.ApplyOptions{}); err == nil {
		t.Fatal("a plan was applied although the value had changed")
	}
	value = "old"
	if _, err := build("make").ApplyPlan(t.Context(), engine.PlanInput{Plan: plan},
		engine.ApplyOptions{Until: "first"}); err != nil {
		t.Fatalf("a build with other words refuses the plan: %v", err)
	}
	status, err := build("write").Resume(t.Context(), engine.Reopening{}, engine.ApplyOptions{})
	if err != nil || status.State != engine.Done || value != "new" {
		t.Fatalf("a third build leaves the value %q, and the run %+v: %v", value, status, err)
	}
}

// census is data that changes by itself, and counts how often it is read.
type census struct {
	Busy bool `out:"busy"`

	reads *int
}

func (c *census) Read(context.Context, engine.Request) error {
	*c.reads++
	return nil
}

func (*census) ChangesByItself() {}

func TestALookaheadReadsVolatileDataOnlyIfAStepDependsOnIt(t *testing.T) {
	for when, want := range map[string]struct{ reads, changes int }{"true": {1, 1}, "data.now.busy": {2, 0}} {
		dir := t.TempDir()
		value := "old"
		reads := 0
		playbook := filepath.Join(dir, "p.hcl")
		text := `checkpoint "ask" { confirm = "Go on?" }
data "census" "now" { via = "local" }
step "setting" "a" {
  via  = "local"
  when = ` + when + "\n}\n"
		if err := os.WriteFile(playbook, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		e := &engine.Engine{StateDir: dir, Kinds: []engine.Kind{
			{Name: "setting", Step: &setting{"make", &value}},
			{Name: "census", Data: &census{reads: &reads}},
		}}
		planned, err := e.Plan(t.Context(), engine.Input{Playbook: playbook, Inventory: "unused,"})
		if err != nil {
			t.Fatal(err)
		}
		if asks := planned.Items[0].Asks; reads != want.reads || asks != (want.changes > 0) {
			t.Errorf("with when = %s, it was read %d times, and the checkpoint asks: %t", when, reads, asks)
		}
	}
}

// secretFile is a step that has found a file in order.
type secretFile struct {
	Path string `arg:"path"`
}

func (s *secretFile) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	_, err := req.Host.ReadFile(ctx, s.Path)
	return engine.Change{}, err
}

func TestASecretPathIsNeitherJournalledNorHandedOut(t *testing.T) {
	const password = "hunter2-hunter2"
	dir, value := t.TempDir(), "old"
	playbook := filepath.Join(dir, "p.hcl")
	text := `variable "password" {}
step "look" "a" {
  via  = "local"
  path = "` + dir + `/${var.password}"
}
step "setting" "b" { via = "local" }
`
	if err := os.WriteFile(playbook, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	e := &engine.Engine{StateDir: dir, Kinds: []engine.Kind{
		{Name: "look", Step: &secretFile{}, Scope: kind.Files},
		{Name: "setting", Step: &setting{"make", &value}},
	}}
	var shown string
	e.Review = func(reviewed *engine.Plan) error {
		shown = fmt.Sprintf("%+v", *reviewed.Saved())
		return nil
	}
	given := engine.Variables{Values: []string{"password=" + password}}
	in := engine.Input{Playbook: playbook, Inventory: "unused,", Variables: given}
	status, err := e.Apply(t.Context(), in, engine.ApplyOptions{})
	if err != nil {
		t.Fatal(err)
	}
	journal, err := os.ReadFile(filepath.Join(dir, "runs", status.Run, "journal"))
	if err != nil || strings.Contains(string(journal)+shown, password) {
		t.Errorf("%v\n%s\n%s", err, journal, shown)
	}
}
