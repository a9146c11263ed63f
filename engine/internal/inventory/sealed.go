package inventory

import (
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// LoginPart is a part of a login that is shown and stored, unless it is made of a secret.
type LoginPart string

// The parts.
const (
	AddressPart LoginPart = "address"
	PortPart    LoginPart = "port"
	UserPart    LoginPart = "user"
	KeyPart     LoginPart = "identity_file"
	ArgsPart    LoginPart = "args"
)

// Seals reports whether a part of the host's login is a secret.
func (h Host) Seals(part LoginPart) bool { return slices.Contains(h.Sealed, part) }

// takeSealed sets the sealed parts of the host's login to those of another.
func (h *Host) takeSealed(from sshconn.Config) {
	for _, part := range h.Sealed {
		switch part {
		case AddressPart:
			h.Address = from.Address
			h.SSH.Address = from.Address
		case PortPart:
			h.SSH.Port = from.Port
		case UserPart:
			h.SSH.User = from.User
		case KeyPart:
			h.SSH.IdentityFile = from.IdentityFile
		case ArgsPart:
			h.SSH.Args = from.Args
		}
	}
}

// stripLogin also bars the host, so that nothing is dialled with what is left.
func (h *Host) stripLogin() {
	if len(h.Sealed) == 0 {
		return
	}
	h.takeSealed(sshconn.Config{})
	h.UnsupportedConnection = "its login holds a secret, so it was not stored. Name the inventory with -i, " +
		"and give its vault password"
}

// WithSecrets returns inv with what was not stored, from the inventory as it reads now: withheld vars, sealed parts of
// logins, and the passwords of the same logins on the same machines. All else stays, because it may depend on an
// environment or an ansible.cfg that this command lacks.
func (inv Inventory) WithSecrets(newer Inventory) (Inventory, error) {
	result, hosts := slices.Clone(inv), newer.byName()
	for i := range result {
		host := &result[i]
		now, ok := hosts[host.Name]
		if !ok && host.withholds() {
			return nil, fmt.Errorf("the inventory has no host %q, which this run needs. Add it", host.Name)
		}
		if !ok {
			continue
		}
		if err := host.takeWithheld(now); err != nil {
			return nil, err
		}
		if len(host.Sealed) > 0 {
			host.takeSealed(now.SSH)
			host.UnsupportedConnection = now.UnsupportedConnection
		}
	}
	return result.WithPasswords(newer), nil
}

func (h Host) withholds() bool { return len(h.Withheld) > 0 || len(h.Sealed) > 0 }

func (h Host) isSetting(name string) bool {
	return h.settings[name] || (h.Imported && withoutEffect.MatchString(name))
}

func (h *Host) takeWithheld(from Host) error {
	h.Secrets = from.Secrets
	h.Opaque = from.Opaque
	for _, name := range h.Withheld {
		if from.isSetting(name) { // an earlier release took it for a plain var
			continue
		}
		if i := slices.IndexFunc(from.Unusable, func(u Unusable) bool { return u.Name == name }); i >= 0 {
			return fmt.Errorf("the host %q needs its var %q, which was not stored. Now it %s", h.Name, name,
				from.Unusable[i].explained())
		}
		if !from.Vars.Type().HasAttribute(name) {
			return fmt.Errorf("the host %q needs its var %q, which may be a secret and so was not stored. "+
				"Put it back in the inventory", h.Name, name)
		}
		h.setVar(name, from.Vars.GetAttr(name))
	}
	return nil
}
