package plan

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
)

// A saved plan names the files of its checkout from the directory where it was made, after this prefix.
const inCheckout = "checkout:"

// portable returns a setup as a saved plan holds it, with nothing that says where the checkout is.
func portable(setup state.Setup) state.Setup {
	relative := func(name string) string {
		rest, err := filepath.Rel(setup.Dir, name)
		if err != nil || !filepath.IsAbs(name) {
			return name
		}
		return inCheckout + rest
	}
	// Only what lies in the checkout moves with it, unless an expression has named it from the playbook's directory.
	within := func(name string) string {
		if moved := relative(name); !strings.HasPrefix(moved, inCheckout+"..") {
			return moved
		}
		return name
	}
	return withPaths(setup, relative, within)
}

// SetupIn returns the setup for applying the plan in dir. A file is looked for there, and then where the plan was made.
func (s *Saved) SetupIn(dir string) state.Setup {
	under := func(base, name string) string {
		if rest, ok := strings.CutPrefix(name, inCheckout); ok {
			return filepath.Join(base, rest)
		}
		return name
	}
	baseFor := func(name string) string {
		if _, err := os.Stat(under(dir, name)); err != nil && s.dir != "" {
			return s.dir
		}
		return dir
	}
	playbookBase := baseFor(s.Setup.Sources[""].Origin)
	setup := withPaths(s.Setup,
		func(name string) string { return under(playbookBase, name) },
		func(name string) string { return under(baseFor(name), name) })
	setup.Dir = dir
	return setup
}

// withPaths rewrites the paths of the playbook and its files, and those of the inventory.
func withPaths(setup state.Setup, ofPlaybook, ofInventory func(string) string) state.Setup {
	setup = setup.Clone()
	for key, source := range setup.Sources {
		source.Origin = ofPlaybook(source.Origin)
		setup.Sources[key] = source
	}
	setup.Files = playbook.Relocated(setup.Files, ofPlaybook)
	setup.InventoryFile = ofInventory(setup.InventoryFile)
	setup.Inventory = slices.Clone(setup.Inventory)
	for i, host := range setup.Inventory {
		setup.Inventory[i].SSH = host.SSH.WithPaths(ofInventory)
	}
	return setup
}
