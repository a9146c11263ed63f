package steps

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/playbooks"
)

// lamp is a program's own step, which shares no argument with a built-in one.
type lamp struct {
	Colour string `arg:"colour,required"`

	lit  *bool
	want bool
}

func (l *lamp) Plan(_ context.Context, req engine.Request) (engine.Change, error) {
	l.want = req.Direction == engine.Forward
	return engine.Change{Pending: *l.lit != l.want, Summary: "switch the lamp"}, nil
}

func (l *lamp) Apply(context.Context, *engine.Host, engine.Change) error {
	*l.lit = l.want
	return nil
}

const lampPlaybook = `
step "service" "a" {
  via    = "local"
  colour = "red"
}
`

func lampKind(lit *bool) engine.Kind {
	return engine.Kind{Name: "service", Step: &lamp{lit: lit}, Summary: "Lights a lamp."}
}

func writePlaybook(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "p.hcl")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnOwnKindOutlastsABuiltInOneOfItsName(t *testing.T) {
	t.Parallel()
	for name, withAll := range map[string]func(engine.Kind) []engine.Kind{
		"last":  func(own engine.Kind) []engine.Kind { return append(All(), own) },
		"first": func(own engine.Kind) []engine.Kind { return append([]engine.Kind{own}, All()...) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lit := false
			in := engine.Input{Playbook: writePlaybook(t, lampPlaybook), Inventory: "unused,"}
			earlier := &engine.Engine{StateDir: t.TempDir(), Kinds: []engine.Kind{lampKind(&lit)}}
			if _, err := earlier.Apply(t.Context(), in, engine.ApplyOptions{}); err != nil || !lit {
				t.Fatalf("lit is %t after the first release's apply: %v", lit, err)
			}

			later := &engine.Engine{
				StateDir: earlier.StateDir,
				Kinds:    withAll(lampKind(&lit)),
				Bundled:  playbooks.All(),
			}
			if _, err := later.Rollback(t.Context(), engine.Reopening{}, engine.RollbackOptions{}); err != nil || lit {
				t.Fatalf("lit is %t after the rollback of a stored run: %v", lit, err)
			}
			if _, err := later.Apply(t.Context(), in, engine.ApplyOptions{}); err != nil || !lit {
				t.Fatalf("lit is %t after a new apply: %v", lit, err)
			}
			topics, err := later.Describe("service")
			if err != nil || len(topics) != 1 || topics[0].Summary != "Lights a lamp." {
				t.Errorf("described as %+v: %v", topics, err)
			}
		})
	}
}

func TestTwoOwnKindsCannotShareAName(t *testing.T) {
	t.Parallel()
	own := lampKind(new(bool))
	for _, kinds := range [][]engine.Kind{{own, own}, slices.Concat([]engine.Kind{own}, All(), []engine.Kind{own})} {
		_, err := (&engine.Engine{Kinds: kinds}).Topics()
		if err == nil || !strings.Contains(err.Error(), "already a step of that name") {
			t.Errorf("with %d kinds: %v", len(kinds), err)
		}
	}
}

// layered is a program's own bundled playbooks, over those that come with migrate.
type layered struct{ own fstest.MapFS }

func (l layered) Open(name string) (fs.File, error) {
	if file, err := l.own.Open(name); err == nil {
		return file, nil
	}
	return playbooks.All().Open(name)
}

func (l layered) Glob(pattern string) ([]string, error) {
	own, _ := l.own.Glob(pattern) // fails as the other does
	others, err := fs.Glob(playbooks.All(), pattern)
	return append(own, others...), err
}

func TestEachPlaybookGetsTheKindThatItWasWrittenFor(t *testing.T) {
	t.Parallel()
	e := &engine.Engine{
		Kinds:   append(All(), lampKind(new(bool))),
		Bundled: layered{fstest.MapFS{"lamps/main.hcl": {Data: []byte(lampPlaybook)}}},
	}
	mixed := writePlaybook(t, lampPlaybook+`
rolling "retire" {
  hosts = group.all
  module "retire" {
    source   = "etcd-retire-member"
    unit     = "etcd"
    data_dir = "/var/lib/etcd"
  }
}
`)
	for _, playbook := range []string{"etcd-private-ips", "lamps", mixed} {
		if problems, err := e.Validate(engine.Input{Playbook: playbook}); err != nil || len(problems) > 0 {
			t.Errorf("%s: %v, %v", playbook, problems, err)
		}
	}
}

func TestEveryKindSaysThatItIsBuiltIn(t *testing.T) {
	t.Parallel()
	for _, k := range All() {
		if !k.BuiltIn {
			t.Errorf("%s would clash with a program's own kind of that name", k.Name)
		}
	}
}
