package engine

import "github.com/migrate/migrate/engine/internal/inventory/ansible"

// Vault gets the passwords for what is encrypted in an Ansible inventory, beside those that ansible.cfg and the
// environment name. It keeps them in memory, so engines that share one ask nothing twice.
type Vault struct {
	passwords ansible.Vault
}

// NewVault takes what Ansible's --vault-id does: each a file, a script or "prompt", perhaps after LABEL@.
// ask is called when none of them opens something that is needed. It must not echo, returns "" to refuse, and may be nil.
func NewVault(ids []string, ask func(question string) string) *Vault {
	return &Vault{ansible.Vault{IDs: ids, Ask: ask}}
}

func (v *Vault) ansible() *ansible.Vault {
	if v == nil {
		return nil
	}
	return &v.passwords
}
