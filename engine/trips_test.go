package engine_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/internal/store"
	"github.com/migrate/migrate/steps"
)

// countedHost is a real shell in a folder, which counts its requests. Each is one round trip.
type countedHost struct {
	sshconn.Local
	requests int
}

func (c *countedHost) Run(ctx context.Context, command sshconn.Command) (sshconn.Result, error) {
	c.requests++
	return c.Local.Run(ctx, command)
}

// oneHost implements host.Network.
type oneHost struct{ *countedHost }

func (n oneHost) Conn(inventory.Host, func(error)) host.Conn {
	return host.Shell{Transport: n.countedHost}
}
func (oneHost) Local(dir string) host.Conn { return host.Shell{Transport: &sshconn.Local{Dir: dir}} }
func (oneHost) Close()                     {}

const (
	fileStep = `step "file" "s%[1]d" {
  hosts   = group.all
  path    = "file%[1]d"
  content = "text"
}
`
	keyStep = `step "env" "s%[1]d" {
  hosts = group.all
  path  = "env"
  set   = { KEY%[1]d = 1 }
}
`
	commandStep = `step "command" "s%[1]d" {
  hosts     = group.all
  done_when = "test -e mark%[1]d"
  run       = "touch mark%[1]d"
  undo      = "rm -f mark%[1]d"
}
`
)

func TestAChangingStepCostsOneRoundTrip(t *testing.T) {
	// The greeting, the plan, the lock, the last look, the release, and the end of the journal.
	const count, forTheCommand = 20, 6
	for name, cycle := range map[string][]string{
		"files":    {fileStep},
		"keys":     {keyStep},
		"commands": {commandStep},
		"a mix":    {fileStep, keyStep, fileStep, commandStep},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			t.Setenv("MIGRATE_HOST_DIR", filepath.Join(dir, "migrate"))
			var playbook strings.Builder
			for i := range count {
				fmt.Fprintf(&playbook, cycle[i%len(cycle)], i)
			}
			in := engine.Input{Playbook: filepath.Join(dir, "p.hcl"), Inventory: "h1,"}
			err := errors.Join(os.WriteFile(in.Playbook, []byte(playbook.String()), 0o600),
				os.WriteFile(filepath.Join(dir, "env"), nil, 0o600))
			if err != nil {
				t.Fatal(err)
			}
			changes := 0
			e := engine.Engine{Kinds: steps.All(), Observe: func(event engine.Event) {
				if event.Type == engine.EventDone && event.Changed {
					changes++
				}
			}}
			h := &countedHost{Local: sshconn.Local{Dir: dir}}
			e.Simulate(platform.Real{}, store.Dir(t.TempDir()), func() host.Network { return oneHost{h} })

			_, err = e.Apply(t.Context(), in, engine.ApplyOptions{})
			if err != nil || changes != count || h.requests > count+forTheCommand {
				t.Errorf("%d changes took %d requests: %v", changes, h.requests, err)
			}
			h.requests = 0
			if _, err = e.Apply(t.Context(), in, engine.ApplyOptions{}); err != nil || h.requests != 2 {
				t.Errorf("with nothing to do, it took %d requests: %v", h.requests, err)
			}
		})
	}
}
