package engine

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// A saved plan names the files of its checkout from the folder where it was made, after this prefix.
const inCheckout = "checkout:"

// portable returns the setup as a saved plan holds it, with nothing that says where the checkout is.
func (s setup) portable() setup {
	relative := func(name string) string {
		rest, err := filepath.Rel(s.Dir, name)
		if err != nil || !filepath.IsAbs(name) {
			return name
		}
		return inCheckout + rest
	}
	// Only what lies in the checkout moves with it, unless an expression has named it from the playbook's folder.
	within := func(name string) string {
		if moved := relative(name); !strings.HasPrefix(moved, inCheckout+"..") {
			return moved
		}
		return name
	}
	return s.withPaths(relative, within)
}

// placed is the reverse of portable, for a plan that is applied in dir. A file is looked for there, and then where the plan was made.
func (s setup) placed(dir, madeIn string) setup {
	under := func(base string) func(string) string {
		return func(name string) string {
			if rest, ok := strings.CutPrefix(name, inCheckout); ok {
				return filepath.Join(base, rest)
			}
			return name
		}
	}
	baseFor := func(name string) string {
		if _, err := os.Stat(under(dir)(name)); err != nil && madeIn != "" {
			return madeIn
		}
		return dir
	}
	s.Dir = dir
	return s.withPaths(under(baseFor(s.Sources[""].Origin)), func(name string) string { return under(baseFor(name))(name) })
}

// withPaths rewrites the paths of the playbook and its files, and those of the inventory.
func (s setup) withPaths(ofPlaybook, ofInventory func(string) string) setup {
	s = s.clone()
	for key, source := range s.Sources {
		source.Origin = ofPlaybook(source.Origin)
		s.Sources[key] = source
	}
	s.Files = playbook.Relocated(s.Files, ofPlaybook)
	s.InventoryFile = ofInventory(s.InventoryFile)
	s.Inventory = slices.Clone(s.Inventory)
	for i := range s.Inventory {
		s.Inventory[i].SSH = loginWithPaths(s.Inventory[i].SSH, ofInventory)
	}
	return s
}

func loginWithPaths(login sshconn.Config, rewrite func(string) string) sshconn.Config {
	login.IdentityFile, login.KnownHostsFile = rewrite(login.IdentityFile), rewrite(login.KnownHostsFile)
	if login.Jump != nil {
		login.Jump = new(loginWithPaths(*login.Jump, rewrite))
	}
	return login
}
