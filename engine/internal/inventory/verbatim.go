package inventory

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// HasChanged reports whether any host has a var whose bytes are not those of the inventory.
func (inv Inventory) HasChanged() bool {
	return slices.ContainsFunc(inv, func(h Host) bool { return len(h.Changed) > 0 })
}

// Verbatim refuses the first such var that a playbook may use.
func (inv Inventory) Verbatim(uses Uses) hcl.Diagnostics {
	for _, host := range inv {
		for _, changed := range host.Changed {
			if uses.all || uses.Names(changed.Name) {
				return hcltext.Error(changed.At, verbatim.Summary,
					fmt.Sprintf("The playbook may use %s, which for the host %s %s.", changed.Name, host.Name,
						changed.Reason))
			}
		}
	}
	return nil
}
