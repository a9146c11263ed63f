// Package inventory reads the list of hosts and how to reach them.
package inventory

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// Host is one machine. Journals store it as JSON.
type Host struct {
	Name    string                  `json:"name"`
	Address string                  `json:"address"`
	Groups  []string                `json:"groups,omitempty"`
	Vars    ctyjson.SimpleJSONValue `json:"vars"`
	SSH     sshconn.Config          `json:"ssh"`
	// Withheld names the vars that hold secrets. Where the host is stored, they are null.
	Withheld []string `json:"withheld,omitempty"`
	// Ranks holds the host's place in each group whose order is not the inventory's.
	Ranks map[string]int `json:"ranks,omitempty"`
	// HasPassword says that the inventory gives a login or sudo password, which is never stored.
	HasPassword bool `json:"has_password,omitempty"`
	// Sealed names the parts of the login that are secrets. Where the host is stored, they are empty.
	Sealed []LoginPart `json:"sealed,omitempty"`
	// UnsupportedConnection says why no connection can be made with the settings that the inventory gives.
	UnsupportedConnection string `json:"barred,omitempty"`

	// Imported says that the vars are Ansible's. [Inventory.For] moves the names
	// of those that are Unusable, or not used, to Omitted.
	Imported bool       `json:"imported,omitempty"`
	Omitted  []string   `json:"omitted,omitempty"`
	Unusable []Unusable `json:"-"`
	// Changed lists the vars whose bytes are not those of the inventory. No playbook may use one.
	Changed []Unusable `json:"-"`
	// Listed says that Ansible has printed the vars, so any of them may be out of a vault.
	Listed bool `json:"-"`
	// Opaque names the Withheld vars that are secrets for where they came from, so that no part of them is shown.
	Opaque []string `json:"-"`
	// Secrets holds, for a Withheld var, the parts that are taken for secrets.
	Secrets map[string][]string `json:"-"`

	settings map[string]bool // the imported variables that are about the connection
}

// Inventory is the hosts in the order written.
type Inventory []Host

func (inv Inventory) byName() map[string]Host {
	hosts := make(map[string]Host, len(inv))
	for _, host := range inv {
		hosts[host.Name] = host
	}
	return hosts
}

// Names lists the hosts.
func (inv Inventory) Names() []string {
	names := make([]string, len(inv))
	for i, host := range inv {
		names[i] = host.Name
	}
	return names
}

// Values returns the hosts and the groups as expressions see them.
func (inv Inventory) Values(lost []string) (hosts, groups map[string]cty.Value) {
	hosts = map[string]cty.Value{}
	groups = map[string]cty.Value{}
	for _, host := range inv {
		hosts[host.Name] = cty.ObjectVal(map[string]cty.Value{
			"name":    cty.StringVal(host.Name),
			"address": cty.StringVal(host.Address),
			"vars":    host.Vars.Value,
			"lost":    cty.BoolVal(slices.Contains(lost, host.Name)),
		})
	}
	for group, names := range inv.Members() {
		list := make([]cty.Value, len(names))
		for i, name := range names {
			list[i] = hosts[name]
		}
		groups[group] = cty.TupleVal(list)
	}
	return hosts, groups
}

// Reconnect returns inv with the connection details of newer, and its withheld vars. What else expressions
// see stays as it was, so that a run means the same from start to end. Only the needed hosts must be in newer.
func (inv Inventory) Reconnect(newer Inventory, needed []string) (Inventory, error) {
	result, replacements := slices.Clone(inv), newer.byName()
	for i, host := range result {
		replacement, ok := replacements[host.Name]
		if !ok && (slices.Contains(needed, host.Name) || host.withholds()) {
			return nil, fmt.Errorf("the inventory has no host %q, which this run needs. Add it", host.Name)
		}
		if !ok {
			continue
		}
		result[i].takeSealed(replacement.SSH) // for an address that was not stored
		result[i].SSH = replacement.SSH
		result[i].HasPassword = replacement.HasPassword
		result[i].UnsupportedConnection = replacement.UnsupportedConnection
		result[i].Sealed = replacement.Sealed
		if err := result[i].takeWithheld(replacement); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// HasPasswords reports whether the inventory gives any host a password.
func (inv Inventory) HasPasswords() bool {
	return slices.ContainsFunc(inv, func(h Host) bool { return h.HasPassword })
}

// WithPasswords returns inv with the passwords that newer gives for the same logins on the same machines.
func (inv Inventory) WithPasswords(newer Inventory) Inventory {
	result, hosts := slices.Clone(inv), newer.byName()
	for i := range result {
		own := &result[i].SSH
		host, ok := hosts[result[i].Name]
		if ok && host.SSH.Address == own.Address && host.SSH.Port == own.Port &&
			host.SSH.User == own.User {
			own.Password = host.SSH.Password
			own.SudoPassword = host.SSH.SudoPassword
		}
	}
	return result
}

func (h *Host) setVar(name string, value cty.Value) {
	vars := h.Vars.AsValueMap()
	vars[name] = value
	h.Vars.Value = cty.ObjectVal(vars)
}

func (h *Host) dropVars(drop func(name string) bool) {
	vars := h.Vars.AsValueMap()
	maps.DeleteFunc(vars, func(name string, _ cty.Value) bool { return drop(name) })
	h.Vars.Value = cty.ObjectVal(vars)
}

// StripSecrets returns inv without the sealed parts of logins, and with null for each var that is secret, or has been
// found to be.
func (inv Inventory) StripSecrets(secret func(cty.Value) bool) Inventory {
	result := slices.Clone(inv)
	for i, host := range inv {
		result[i].stripLogin()
		result[i].Withheld = nil
		for name, value := range host.Vars.Elements() {
			if name := name.AsString(); secret(value) || slices.Contains(host.Withheld, name) {
				result[i].setVar(name, cty.NullVal(cty.DynamicPseudoType))
				result[i].Withheld = append(result[i].Withheld, name)
			}
		}
	}
	return result
}

// HasSecrets reports whether any host has a withheld var or a sealed login.
func (inv Inventory) HasSecrets() bool {
	return slices.ContainsFunc(inv, Host.withholds)
}

// Same returns an error unless expressions would see in other what they see in inv, secrets apart.
func (inv Inventory) Same(other Inventory) error {
	if !slices.Equal(inv.Names(), other.Names()) {
		return fmt.Errorf("it has the hosts %s, not %s", strings.Join(other.Names(), ", "),
			strings.Join(inv.Names(), ", "))
	}
	filled, err := inv.Reconnect(other, nil)
	if err != nil {
		return err
	}
	for i, host := range filled {
		given := other[i]
		// An earlier release could fill in fewer vars, and knew fewer settings.
		given.dropVars(func(name string) bool { return slices.Contains(host.Omitted, name) })
		host.dropVars(given.isSetting)
		ours, _ := json.Marshal(host) // both have been, or will be, stored as JSON
		given.Withheld = host.Withheld
		given.Omitted = host.Omitted
		if theirs, _ := json.Marshal(given); !bytes.Equal(ours, theirs) {
			return fmt.Errorf("the address, groups or vars of %s differ", host.Name)
		}
	}
	return nil
}
