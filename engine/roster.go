package engine

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/load"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/internal/state"
)

// Roster is what was understood of an inventory, less its secrets.
type Roster struct {
	Form   string        `json:"form"` // one of those in docs/schema/inventory.json
	Hosts  []RosterHost  `json:"hosts"`
	Groups []RosterGroup `json:"groups"` // by name
}

// RosterGroup is a group with its hosts in the order that a playbook sees.
type RosterGroup struct {
	Name  string   `json:"name"`
	Hosts []string `json:"hosts"`
}

// RosterHost is one host of a [Roster].
type RosterHost struct {
	Name                  string                     `json:"name"`
	Groups                []string                   `json:"groups"` // by name, and without all
	SSH                   Login                      `json:"ssh"`
	Jumps                 []Login                    `json:"jumps,omitempty"`  // in the order of passing through them
	UnsupportedConnection string                     `json:"barred,omitempty"` // why no playbook can reach the host
	Vars                  map[string]json.RawMessage `json:"vars"`
	Unusable              []UnusableVar              `json:"unusable_vars,omitempty"`
	Ping                  *Ping                      `json:"ping,omitempty"` // only from [Engine.Ping]
}

// Login is the SSH settings that an inventory gives. For the rest, ssh_config and the defaults apply.
type Login struct {
	Address               string   `json:"address"`
	Port                  int      `json:"port,omitempty"`
	User                  string   `json:"user,omitempty"`
	IdentityFile          string   `json:"identity_file,omitempty"`
	KnownHostsFile        string   `json:"known_hosts_file,omitempty"`
	InsecureIgnoreHostKey bool     `json:"insecure_ignore_host_key,omitempty"`
	Args                  []string `json:"args,omitempty"`
	Sudo                  bool     `json:"sudo,omitempty"`
	HasPassword           bool     `json:"has_password,omitempty"`
	HasSudoPassword       bool     `json:"has_sudo_password,omitempty"`
}

// UnusableVar is a var that the inventory sets, and that a playbook is refused for using.
type UnusableVar struct {
	Name   string `json:"name"`
	Reason string `json:"reason"` // worded to follow the name
	Position
}

// Roster reads an inventory, which is as for [Input]. It contacts no host.
func (e *Engine) Roster(source string, groups Groups) (*Roster, error) {
	loader, err := e.newLoader(nil)
	if err != nil {
		return nil, err
	}
	return readRoster(loader, source, groups)
}

// readRoster also gives the loader's setup the hosts.
func readRoster(loader *load.Loader, source string, groups Groups) (*Roster, error) {
	reading, diags := loader.ReadInventory(source, groups)
	if diags.HasErrors() {
		return nil, loader.Reporter.Error(diags)
	}
	loader.Setup.Inventory = reading.Hosts
	roster := &Roster{Form: string(reading.Form)}
	members := reading.Hosts.Members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		roster.Groups = append(roster.Groups, RosterGroup{name, members[name]})
	}
	for _, h := range reading.Hosts {
		shown, err := showHost(h, loader.Secrets)
		if err != nil {
			return nil, loader.Reporter.Error(problem.On(h.Name, err))
		}
		roster.Hosts = append(roster.Hosts, shown)
	}
	return roster, nil
}

func showHost(h inventory.Host, secrets *secret.Set) (RosterHost, error) {
	groups := sets.Filter(sets.Union(h.Groups), func(group string) bool { return group != "all" })
	shown := RosterHost{
		Name:                  h.Name,
		Groups:                append([]string{}, groups...),
		SSH:                   showLogin(withoutSealed(h), secrets),
		UnsupportedConnection: h.UnsupportedConnection,
		Vars:                  map[string]json.RawMessage{},
	}
	for jump := h.SSH.Jump; jump != nil; jump = jump.Jump {
		shown.Jumps = slices.Insert(shown.Jumps, 0, showLogin(*jump, secrets))
	}
	for _, u := range h.Unusable {
		shown.Unusable = append(shown.Unusable, UnusableVar{u.Name, u.Reason, state.PositionOf(u.At)})
	}
	for name, value := range secrets.HostVars(h.Vars.Value, h.Listed).AsValueMap() {
		// Where a var is a secret only for its own parts, those have been hidden.
		if slices.Contains(h.Withheld, name) && (!h.Imported || slices.Contains(h.Opaque, name)) {
			value = cty.StringVal(secret.Hidden)
		}
		encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		if err != nil {
			return shown, err
		}
		shown.Vars[name] = encoded
	}
	return shown, nil
}

// withoutSealed hides the parts of a host's login that are secrets.
func withoutSealed(h inventory.Host) sshconn.Config {
	login := h.SSH
	for _, part := range h.Sealed {
		switch part {
		case inventory.AddressPart:
			login.Address = secret.Hidden
		case inventory.PortPart:
			login.Port = 0
		case inventory.UserPart:
			login.User = secret.Hidden
		case inventory.KeyPart:
			login.IdentityFile = secret.Hidden
		case inventory.ArgsPart:
			login.Args = []string{secret.Hidden}
		}
	}
	return login
}

func showLogin(c sshconn.Config, secrets *secret.Set) Login {
	login := Login{
		Address:               c.Address,
		Port:                  c.Port,
		User:                  c.User,
		IdentityFile:          c.IdentityFile,
		KnownHostsFile:        c.KnownHostsFile,
		InsecureIgnoreHostKey: c.InsecureIgnoreHostKey,
		Sudo:                  c.Sudo,
		HasPassword:           c.Password != "",
		HasSudoPassword:       c.SudoPassword != "",
	}
	for _, arg := range c.Args {
		login.Args = append(login.Args, secrets.LoginOption(arg))
	}
	return login
}
