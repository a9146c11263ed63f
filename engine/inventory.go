package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
)

func (s *session) inventoryReader() inventory.Reader {
	return inventory.Reader{Home: s.Home, Pipes: s.pipes, Stop: s.Stop, Verbatim: s.setup.Verbatim}
}

// readInventory also learns the inventory's secrets.
func (s *session) readInventory(source string, groups Groups) (inventory.Reading, hcl.Diagnostics) {
	reading, diags := s.inventoryReader().Read(source)
	s.shownFiles, s.inventoryFile = append(s.shownFiles, reading.Quotable...), cmp.Or(reading.Path, source)
	for _, secret := range reading.Secrets {
		s.secrets.add(secret)
	}
	if diags.HasErrors() {
		return reading, diags
	}
	for i := range reading.Hosts {
		guessSecrets(&reading.Hosts[i])
	}
	var err error
	if reading.Hosts, err = reading.Hosts.Regroup(groups); err != nil {
		return reading, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: err.Error()}}
	}
	return reading, nil
}

// recallPasswords does nothing if the run's inventory cannot be read any more. Then the operator is asked.
func (s *session) recallPasswords() {
	if !s.setup.Inventory.HasPasswords() || !s.pipes.CanReread(s.setup.InventoryFile) {
		return
	}
	reading, _ := s.inventoryReader().Read(s.setup.InventoryFile)
	for _, secret := range reading.Secrets {
		s.secrets.add(secret)
	}
	s.setup.Inventory = s.setup.Inventory.WithPasswords(reading.Hosts)
}

func (s *session) usedVars() inventory.Uses {
	var files []hcltext.File
	for _, source := range s.setup.Sources {
		files = append(files, source.Files...)
	}
	return inventory.UsesIn(files)
}

// narrowInventory keeps the imported vars that the playbook uses, and learns their secrets.
func (s *session) narrowInventory() (diags hcl.Diagnostics) {
	if s.setup.Inventory.HasChanged() {
		if diags := s.setup.Inventory.Verbatim(s.usedVars()); diags != nil {
			return diags
		}
	}
	if !slices.ContainsFunc(s.setup.Inventory, func(host inventory.Host) bool { return host.Imported }) {
		return nil
	}
	uses := s.usedVars()
	s.setup.Inventory, diags = s.setup.Inventory.For(uses)
	for _, host := range s.setup.Inventory {
		for _, name := range host.Withheld {
			for _, secret := range host.Secrets[name] {
				if uses.Names(name) || len(secret) >= unmistakable {
					s.secrets.add(secret)
				}
			}
		}
	}
	return diags
}

// sameInventory refuses one that differs from a saved plan's in more than SSH settings.
func (s *session) sameInventory(given Reopening) error {
	if len(given.Groups) == 0 {
		given.Groups = s.setup.Groups
	}
	reading, diags := s.readInventory(given.Inventory, given.Groups)
	if !diags.HasErrors() {
		reading.Hosts, diags = reading.Hosts.For(s.usedVars())
	}
	if diags.HasErrors() {
		return s.publish(diags)
	}
	if err := s.setup.Inventory.Same(reading.Hosts); err != nil {
		return fmt.Errorf("%s is not the inventory that the plan was made with: %w. Only SSH settings may differ, so make a new plan", given.Inventory, err)
	}
	return nil
}

// sameMembers refuses a mapping that would give a group other hosts than it has in the run.
func (s *session) sameMembers(newer inventory.Inventory, mapping Groups) error {
	ours, theirs := s.setup.Inventory.Members(), newer.Members()
	for _, group := range slices.Sorted(maps.Keys(mapping)) {
		if !slices.Equal(union(ours[group]), union(theirs[group])) {
			return fmt.Errorf("the group %s has %s here, and --group would give it %s. A run or a saved plan keeps the groups that it started with, so leave --group out",
				group, cmp.Or(strings.Join(ours[group], ", "), "no host"), strings.Join(theirs[group], ", "))
		}
	}
	return nil
}

// sameMapping is sameMembers where there is no inventory to apply the mapping to.
func (s *session) sameMapping(mapping Groups) error {
	for _, group := range slices.Sorted(maps.Keys(mapping)) {
		if !slices.Equal(mapping[group], s.setup.Groups[group]) {
			return fmt.Errorf("--group %s=%s was not given at the start. A run or a saved plan keeps the groups that it started with, so leave --group out", group, strings.Join(mapping[group], ","))
		}
	}
	return nil
}
