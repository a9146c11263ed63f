package state

import (
	"encoding/json"
	"maps"
	"time"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
)

// Header is what never changes about a run.
type Header struct {
	Version  int    `json:"version"`
	Run      string `json:"run"`
	Playbook string `json:"playbook"`
	Plan     string `json:"plan"` // its digest
	Base     string `json:"base"` // see plan.Saved
	// Replicas lists the hosts that hold a copy of the journal.
	Replicas []string  `json:"keepers,omitempty"`
	Operator string    `json:"operator"`
	Started  time.Time `json:"started"`
}

// Groups gives, for a group that a playbook names, the inventory's groups whose hosts it stands for.
type Groups map[string][]string

// Setup is all that it takes to load a run's playbook again, less the secrets.
type Setup struct {
	Sources   playbook.Sources           `json:"sources"`
	Inventory inventory.Inventory        `json:"inventory"`
	Variables map[string]json.RawMessage `json:"variables,omitempty"` // each a value with its type
	Withheld  []string                   `json:"withheld,omitempty"`  // sensitive variables that were given
	Defaulted []string                   `json:"defaulted,omitempty"` // those whose defaults are not in Sources
	// InventoryFile is where the hosts' secret vars and passwords are, if there are any.
	InventoryFile string                         `json:"inventory_file,omitempty"`
	Groups        Groups                         `json:"groups,omitempty"`       // already applied to Inventory
	Files         map[string]playbook.Attachment `json:"files,omitempty"`        // that expressions have read
	Fingerprints  map[string]string              `json:"fingerprints,omitempty"` // of a run's secrets
	Dir           string                         `json:"dir"`                    // where local commands run
	// Format is that of the release which first planned the run. Format 1 did not store it.
	Format int `json:"format,omitempty"`
}

// IsFormat1 reports whether the run or the saved plan began under the rules of format 1.
// Its playbook keeps the meaning that it had.
func (s Setup) IsFormat1() bool {
	return s.Format <= 1
}

// Clone returns a copy with Sources and Variables of its own.
func (s Setup) Clone() Setup {
	s.Sources = maps.Clone(s.Sources)
	s.Variables = maps.Clone(s.Variables)
	return s
}
