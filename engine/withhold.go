package engine

import (
	"cmp"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// stored returns the setup as a journal or a saved plan may hold it: without
// the defaults of sensitive variables, and without any variable, the playbook's
// or a host's, that has turned out to hold a secret.
func (s *session) stored() setup {
	kept := s.setup.clone()
	if kept.Inventory = kept.Inventory.Withhold(s.secrets.heldBy); kept.Inventory.Withholds() || kept.Inventory.HasPasswords() {
		kept.InventoryFile = cmp.Or(s.inventoryFile, kept.InventoryFile)
	}
	if s.playbook == nil {
		return kept
	}
	kept.Files = s.inputs.Files.Stored(kept.Sources, s.secrets.mayBeIn)
	var blanked []string
	kept.Sources, blanked = s.playbook.WithoutSecretDefaults(kept.Sources)
	kept.Defaulted = union(kept.Defaulted, blanked...)
	for name, encoded := range kept.Variables {
		if value, err := ctyjson.Unmarshal(encoded, cty.DynamicPseudoType); err == nil && s.secrets.heldBy(value) {
			delete(kept.Variables, name)
			kept.Withheld = union(kept.Withheld, name)
		}
	}
	return kept
}

func (s setup) clone() setup {
	s.Sources, s.Variables = maps.Clone(s.Sources), maps.Clone(s.Variables)
	return s
}

func union(names []string, more ...string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(names, more))))
}

// withholds reports whether a variable's value is kept out of what is stored.
func (s *session) withholds(variable string) bool {
	return s.playbook.Root.Variables[variable].Sensitive || slices.Contains(s.setup.Withheld, variable)
}

// secretDefault reads a default that stored has left out, from where the
// playbook came, unless the run was given another value.
func (s *session) secretDefault(name string) (cty.Value, bool) {
	source, err := s.finder().Again(s.setup.Sources[""])
	if err != nil || slices.Contains(s.setup.Withheld, name) {
		return cty.NilVal, false
	}
	original, _ := playbook.Load(playbook.Sources{"": source}, s.finder(), s.catalog.language) // only the one variable matters
	if original == nil || original.Root.Variables[name] == nil {
		return cty.NilVal, false
	}
	return original.Root.Variables[name].Default()
}
