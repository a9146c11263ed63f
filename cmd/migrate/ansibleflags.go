package main

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/shell"
)

// vaultOptions are the values of the flags that Ansible has for a vault.
type vaultOptions struct {
	ids, files []string
	ask        bool
}

// ansibleFlags completes each command that takes an inventory.
func (a *app) ansibleFlags(root *cobra.Command) {
	for _, cmd := range root.Commands() {
		flags := cmd.Flags()
		inventory := flags.Lookup("inventory")
		if inventory == nil {
			continue
		}
		inventory.Value = oneInventory{inventory.Value}
		flags.StringArrayVar(&a.vault.files, "vault-password-file", nil,
			"`file` or script with the password of an Ansible vault")
		flags.StringArrayVar(&a.vault.ids, "vault-id", nil,
			"Ansible vault password source, as `LABEL@FILE` or LABEL@prompt")
		flags.BoolVar(&a.vault.ask, "ask-vault-pass", false, "ask for the password of an Ansible vault")
	}
}

// oneInventory refuses a second -i. Ansible would merge the two, so neither may be dropped in silence.
type oneInventory struct{ pflag.Value }

func (o oneInventory) Set(source string) error {
	if o.String() != "" && o.String() != source {
		return errors.New("there is one inventory at a time. Put Ansible's inventories, or links to them, " +
			"in a directory and name that")
	}
	return o.Value.Set(source)
}

func (a *app) newVault() *engine.Vault {
	ids := slices.Clone(a.vault.ids)
	for _, file := range a.vault.files {
		ids = append(ids, "default@"+file)
	}
	if a.vault.ask {
		ids = append(ids, "prompt")
	}
	if !a.prompt.terminal {
		return engine.NewVault(ids, nil)
	}
	return engine.NewVault(ids, a.prompt.secret)
}

// flags is those that a suggested command needs to open the same vault. A pipe cannot be given again.
func (v vaultOptions) flags() (flags string) {
	add := func(flag string, values []string) {
		for _, value := range values {
			if !strings.Contains(value, "/dev/") && !strings.Contains(value, "/proc/") {
				flags += " " + flag + " " + shell.Word(value)
			}
		}
	}
	add("--vault-password-file", v.files)
	add("--vault-id", v.ids)
	if v.ask {
		flags += " --ask-vault-pass"
	}
	return flags
}
