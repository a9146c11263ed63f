package load

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// inventoryReader reads an Ansible project as from dir, or from the current directory if that is empty.
func (l *Loader) inventoryReader(dir string) inventory.Reader {
	uses := sync.OnceValue(l.usedVars)
	return inventory.Reader{
		Surroundings: ansible.Surroundings{
			Dir:         dir,
			Home:        l.Home,
			Environment: os.Environ(),
			Vault:       l.Vault,
			Stop:        l.Stop,
		},
		Pipes:    l.Pipes,
		Verbatim: !l.Setup.IsFormat1(),
		Guess:    secret.Guess,
		Wanted:   func(name string) bool { return uses().Names(name) },
	}
}

func (l *Loader) usedVars() inventory.Uses {
	return inventory.UsesIn(l.playbookFiles())
}

// ReadInventory also learns the inventory's secrets.
func (l *Loader) ReadInventory(source string, groups state.Groups) (inventory.Reading, hcl.Diagnostics) {
	reading, diags := l.inventoryReader("").Read(source)
	l.inventoryFile = cmp.Or(reading.Path, source)
	l.learn(reading)
	if diags.HasErrors() {
		return reading, diags
	}
	var err error
	reading.Hosts, err = reading.Hosts.Regroup(groups)
	if err != nil {
		return reading, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: err.Error()}}
	}
	return reading, nil
}

// TakeInventory makes an inventory that of the setup.
func (l *Loader) TakeInventory(source string, groups state.Groups) hcl.Diagnostics {
	reading, diags := l.ReadInventory(source, groups)
	l.Setup.Inventory = reading.Hosts
	l.Setup.Groups = groups
	return diags
}

// learn also takes a native var for a secret if it is named like one.
// Imported vars wait until it is known which are used.
func (l *Loader) learn(reading inventory.Reading) {
	l.quotable = append(l.quotable, reading.Quotable...)
	found := slices.Clone(reading.Secrets)
	for _, host := range reading.Hosts {
		if host.Imported {
			continue
		}
		for name, value := range host.Vars.AsValueMap() {
			found = append(found, sets.Filter(secret.Guess(name, value), isUnmistakable)...)
		}
	}
	for _, text := range found {
		l.Secrets.Add(text)
		l.track(text)
	}
}

func isUnmistakable(text string) bool {
	return len(text) >= secret.Unmistakable
}

// track has what functions make of a host's secret taken for a secret too. A host's vars carry no marks.
func (l *Loader) track(text string) {
	inputs := &l.Program.Inputs
	if isUnmistakable(text) && !slices.Contains(inputs.HostSecrets, text) {
		inputs.HostSecrets = append(inputs.HostSecrets, text)
	}
}

// bindInventory gives the program its hosts, with those of the imported vars that the playbook uses.
func (l *Loader) bindInventory() hcl.Diagnostics {
	if l.Setup.Inventory.HasChanged() {
		if diags := l.Setup.Inventory.Verbatim(l.usedVars()); diags != nil {
			return diags
		}
	}
	if slices.ContainsFunc(l.Setup.Inventory, func(host inventory.Host) bool { return host.Imported }) {
		if diags := l.narrowInventory(); diags.HasErrors() {
			return diags
		}
	}
	l.Program.Inputs.Hosts, l.Program.Inputs.Groups = l.Setup.Inventory.Values(l.Lost)
	return nil
}

func (l *Loader) narrowInventory() (diags hcl.Diagnostics) {
	uses := l.usedVars()
	l.Setup.Inventory, diags = l.Setup.Inventory.For(uses)
	for _, host := range l.Setup.Inventory {
		for _, name := range host.Withheld {
			for _, text := range host.Secrets[name] {
				if !secret.IsHarmless(text) && (uses.Names(name) || isUnmistakable(text)) {
					l.Secrets.Add(text)
				}
				l.track(text)
			}
		}
	}
	return diags
}

// RequireSameInventory refuses one that differs from a saved plan's in more than SSH settings.
func (l *Loader) RequireSameInventory(source string, groups state.Groups) error {
	if len(groups) == 0 {
		groups = l.Setup.Groups
	}
	reading, diags := l.ReadInventory(source, groups)
	if !diags.HasErrors() {
		reading.Hosts, diags = reading.Hosts.For(l.usedVars())
	}
	if diags.HasErrors() {
		return l.Reporter.Error(diags)
	}
	if err := l.Setup.Inventory.Same(reading.Hosts); err != nil {
		return fmt.Errorf("%s is not the inventory that the plan was made with: %w. "+
			"Only SSH settings may differ, so make a new plan", source, err)
	}
	return nil
}
