package load

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Given is what the operator gives again for a setup that was stored.
type Given struct {
	Variables Variables
	Inventory string // with new connection details, if set
	Groups    state.Groups
	Reload    bool // read the playbook again from where it came
	Backward  bool // the session is a rollback, which can do without some files

	// Needed lists the hosts that the run has locked or changed.
	Needed []string
	// Warn is told how the inventory differs from the run's.
	Warn func(string)
}

// Restore loads the program of a setup that was stored, for the run that history has, if any.
// It reports whether a reload has changed a secret.
func (l *Loader) Restore(given Given, history *state.History) (newSecrets bool, err error) {
	if err := l.Reconnect(given); err != nil {
		return false, err
	}
	var before []*playbook.Block
	if given.Reload {
		before, err = l.reload()
		if err != nil {
			return false, err
		}
	}
	l.Program.Inputs.Files.Optional = given.Backward
	if diags := l.Compile(given.Variables, given.Reload); diags.HasErrors() {
		return false, l.Reporter.Error(diags)
	}
	if history.Header.Run == "" {
		return false, nil
	}
	was := l.Setup.Fingerprints
	l.Fingerprint(history.Header.Run)
	if !given.Reload {
		return false, l.Reporter.Error(requireSameSecrets(was, l.Setup.Fingerprints))
	}
	newSecrets = was != nil && !maps.Equal(was, l.Setup.Fingerprints)
	return newSecrets, l.Reporter.Error(l.lostBlocks(before, history.State))
}

// reload replaces the setup's sources, and returns the blocks of the old ones.
func (l *Loader) reload() ([]*playbook.Block, error) {
	var before []*playbook.Block
	if diags := l.Parse(); !diags.HasErrors() {
		before = l.Program.All
	}
	source, err := l.Finder.Again(l.Setup.Sources[""])
	l.Setup.Sources = playbook.Sources{"": source}
	l.Setup.Defaulted = nil
	l.Setup.Files = nil
	return before, err
}

// lostBlocks refuses a reloaded playbook that could not undo what the old one did.
func (l *Loader) lostBlocks(before []*playbook.Block, st *state.State) hcl.Diagnostics {
	var diags hcl.Diagnostics
	previous := -1
	for _, old := range before {
		p := st.Of(old.Address())
		if len(p.Steps) == 0 && !p.Has(state.InProgress) && !st.HasReached(old.Address()) {
			continue
		}
		now := l.Program.Block(old.Address())
		if now != nil && now.Kind == old.Kind && now.Index >= previous && parentOf(now) == parentOf(old) {
			previous = now.Index
			continue
		}
		diags = append(diags, &hcl.Diagnostic{
			Severity: hcl.DiagError,
			Summary:  "The fixed playbook has lost part of the run",
			Detail: "The run has been through " + old.Address() +
				", so that block must keep its name, kind and place. " +
				"Put it back, or roll back first.",
		})
	}
	return diags
}

func parentOf(b *playbook.Block) string {
	if b.Parent == nil {
		return ""
	}
	return b.Parent.Address()
}

// Adopt replaces the setup with that of a run which was found on the hosts, and keeps the connection details.
func (l *Loader) Adopt(setup state.Setup, needed []string) error {
	hosts, err := setup.Inventory.Reconnect(l.Setup.Inventory, needed)
	if err != nil {
		return err
	}
	l.Program.SetPlaybook(nil) // it may not be that of this setup
	l.Setup = setup.Clone()
	l.Setup.Inventory = hosts
	l.Setup.Dir, err = os.Getwd()
	return err
}

// Reconnect takes connection details from the inventory, if one is given.
// Otherwise it takes only secrets from the one that the run had.
func (l *Loader) Reconnect(given Given) error {
	if given.Inventory == "" {
		return cmp.Or(l.requireSameMapping(given.Groups), l.RecallHostSecrets())
	}
	newer, diags := l.ReadInventory(given.Inventory, given.Groups)
	if diags.HasErrors() {
		return l.Reporter.Error(diags)
	}
	if err := l.requireSameMembers(newer.Hosts, given.Groups); err != nil {
		return err
	}
	if given.Reload {
		l.Setup.Inventory = l.Setup.Inventory.WithVars(newer.Hosts)
	}
	hosts, err := l.Setup.Inventory.Reconnect(newer.Hosts, given.Needed)
	if err != nil {
		return err
	}
	l.Setup.Inventory = hosts
	for _, difference := range hosts.Differences(newer.Hosts, l.usedVars()) {
		given.Warn(difference)
	}
	return nil
}

// RecallHostSecrets reads what was not stored from the run's own inventory, under the ansible.cfg of the directory that
// the run was started in. If only passwords were left out, it cannot fail: the operator is asked for those.
func (l *Loader) RecallHostSecrets() error {
	stored, source := l.Setup.Inventory, l.Setup.InventoryFile
	if !stored.HasSecrets() && !stored.HasPasswords() {
		return nil
	}
	err := fmt.Errorf("some of the hosts' vars or logins are secrets, so they were not stored, and %s is not here. "+
		"Name the inventory with -i", source)
	if l.Pipes.CanReread(source) {
		err = l.takeHostSecrets(source)
	}
	if !stored.HasSecrets() {
		return nil
	}
	return err
}

func (l *Loader) takeHostSecrets(source string) error {
	reading, diags := l.inventoryReader(l.WorkDir()).Read(source)
	l.learn(reading)
	if diags.HasErrors() {
		return l.Reporter.Error(diags)
	}
	hosts, err := l.Setup.Inventory.WithSecrets(reading.Hosts)
	if err == nil {
		l.Setup.Inventory = hosts
	}
	return err
}

const groupsStay = "A run or a saved plan keeps the groups that it started with, so leave --group out"

// requireSameMembers refuses a mapping that would give a group other hosts than it has in the run.
func (l *Loader) requireSameMembers(newer inventory.Inventory, mapping state.Groups) error {
	ours, theirs := l.Setup.Inventory.Members(), newer.Members()
	for _, group := range slices.Sorted(maps.Keys(mapping)) {
		if !slices.Equal(sets.Union(ours[group]), sets.Union(theirs[group])) {
			return fmt.Errorf("the group %s has %s here, and --group would give it %s. %s",
				group, cmp.Or(strings.Join(ours[group], ", "), "no host"),
				strings.Join(theirs[group], ", "), groupsStay)
		}
	}
	return nil
}

// requireSameMapping is requireSameMembers where there is no inventory to apply the mapping to.
func (l *Loader) requireSameMapping(mapping state.Groups) error {
	for _, group := range slices.Sorted(maps.Keys(mapping)) {
		if !slices.Equal(mapping[group], l.Setup.Groups[group]) {
			return fmt.Errorf("--group %s=%s was not given at the start. %s", group,
				strings.Join(mapping[group], ","), groupsStay)
		}
	}
	return nil
}
