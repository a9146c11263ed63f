package engine

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// inventoryReader reads an Ansible project as from dir, or from the current directory if that is empty.
func (s *session) inventoryReader(dir string) inventory.Reader {
	uses := sync.OnceValue(s.usedVars)
	return inventory.Reader{
		Surroundings: ansible.Surroundings{Dir: dir, Home: s.Home, Environment: os.Environ(), Vault: s.Vault.ansible(), Stop: s.Stop},
		Pipes:        s.pipes,
		Verbatim:     !s.setup.isFormat1(),
		Guess:        guessSecrets,
		Wanted:       func(name string) bool { return uses().Names(name) },
	}
}

// readInventory also learns the inventory's secrets.
func (s *session) readInventory(source string, groups Groups) (inventory.Reading, hcl.Diagnostics) {
	reading, diags := s.inventoryReader("").Read(source)
	s.shownFiles, s.inventoryFile = append(s.shownFiles, reading.Quotable...), cmp.Or(reading.Path, source)
	s.learnSecretsOf(reading)
	if diags.HasErrors() {
		return reading, diags
	}
	var err error
	if reading.Hosts, err = reading.Hosts.Regroup(groups); err != nil {
		return reading, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: err.Error()}}
	}
	return reading, nil
}

// learnSecretsOf also takes a native var for a secret if it is named like one. Imported vars wait until it is known which are used.
func (s *session) learnSecretsOf(reading inventory.Reading) {
	for _, secret := range reading.Secrets {
		s.secrets.add(secret)
		s.track(secret)
	}
	for _, host := range reading.Hosts {
		if host.Imported {
			continue
		}
		for name, value := range host.Vars.AsValueMap() {
			for _, secret := range guessSecrets(name, value) {
				if len(secret) >= unmistakable {
					s.secrets.add(secret)
					s.track(secret)
				}
			}
		}
	}
}

// track has what functions make of a host's secret taken for a secret too. A host's vars carry no marks.
func (s *session) track(secret string) {
	if len(secret) >= unmistakable && !slices.Contains(s.inputs.HostSecrets, secret) {
		s.inputs.HostSecrets = append(s.inputs.HostSecrets, secret)
	}
}

// recallSecrets reads what was not stored from the run's own inventory, under the ansible.cfg of the directory that
// the run was started in. If only passwords were left out, it cannot fail: the operator is asked for those.
func (s *session) recallSecrets() error {
	stored, source := s.setup.Inventory, s.setup.InventoryFile
	if !stored.Withholds() && !stored.HasPasswords() {
		return nil
	}
	err := fmt.Errorf("some of the hosts' vars or logins are secrets, so they were not stored, and %s is not here. Name the inventory with -i", source)
	if s.pipes.CanReread(source) {
		err = s.takeSecrets(source)
	}
	if !stored.Withholds() {
		return nil
	}
	return err
}

func (s *session) takeSecrets(source string) error {
	reading, diags := s.inventoryReader(s.setup.workingDir()).Read(source)
	s.shownFiles = append(s.shownFiles, reading.Quotable...)
	s.learnSecretsOf(reading)
	if diags.HasErrors() {
		return s.publish(diags)
	}
	hosts, err := s.setup.Inventory.WithSecrets(reading.Hosts)
	if err == nil {
		s.setup.Inventory = hosts
	}
	return err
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
				if !harmless.MatchString(secret) && (uses.Names(name) || len(secret) >= unmistakable) {
					s.secrets.add(secret)
				}
				s.track(secret)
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
