package engine

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/sshconn"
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
	Name     string                     `json:"name"`
	Groups   []string                   `json:"groups"` // by name, and without all
	SSH      Login                      `json:"ssh"`
	Jumps    []Login                    `json:"jumps,omitempty"`  // in the order of passing through them
	Barred   string                     `json:"barred,omitempty"` // why no playbook can reach the host
	Vars     map[string]json.RawMessage `json:"vars"`
	Unusable []UnusableVar              `json:"unusable_vars,omitempty"`
	Ping     *Ping                      `json:"ping,omitempty"` // only from [Engine.Ping]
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
	_, roster, err := e.roster(source, groups)
	return roster, err
}

// roster also returns a session that has the hosts, and is not connected.
func (e *Engine) roster(source string, groups Groups) (*session, *Roster, error) {
	s, err := e.newSession(setup{})
	if err != nil {
		return nil, nil, err
	}
	reading, diags := s.readInventory(source, groups)
	if diags.HasErrors() {
		return nil, nil, s.publish(diags)
	}
	s.setup.Inventory = reading.Hosts
	roster, members := &Roster{Form: string(reading.Form)}, reading.Hosts.Members()
	for _, name := range slices.Sorted(maps.Keys(members)) {
		roster.Groups = append(roster.Groups, RosterGroup{name, members[name]})
	}
	for _, host := range reading.Hosts {
		shown, err := s.showHost(host)
		if err != nil {
			return nil, nil, s.publish(failed(Place{Host: host.Name}, err))
		}
		roster.Hosts = append(roster.Hosts, shown)
	}
	return s, roster, nil
}

func (s *session) showHost(host inventory.Host) (RosterHost, error) {
	shown := RosterHost{Name: host.Name, Groups: append([]string{}, union(host.Groups)...), SSH: s.showLogin(shownLogin(host)), Barred: host.Barred, Vars: map[string]json.RawMessage{}}
	shown.Groups = slices.DeleteFunc(shown.Groups, func(group string) bool { return group == "all" })
	for jump := host.SSH.Jump; jump != nil; jump = jump.Jump {
		shown.Jumps = slices.Insert(shown.Jumps, 0, s.showLogin(*jump))
	}
	for _, u := range host.Unusable {
		shown.Unusable = append(shown.Unusable, UnusableVar{u.Name, u.Reason, position(u.At)})
	}
	vars, _ := cty.Transform(host.Vars.Value, func(path cty.Path, part cty.Value) (cty.Value, error) { // fails only if this does
		switch {
		case secretsIn(path, part) != nil || (host.Listed && couldBeSecret(part)):
			return cty.StringVal(hidden), nil
		case part.Type() == cty.String && !part.IsNull():
			return cty.StringVal(s.secrets.mask(part.AsString())), nil
		}
		return part, nil
	})
	for name, value := range vars.AsValueMap() {
		// Where a var is a secret only for its own parts, those have been hidden.
		if slices.Contains(host.Withheld, name) && (!host.Imported || slices.Contains(host.Opaque, name)) {
			value = cty.StringVal(hidden)
		}
		encoded, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
		if err != nil {
			return shown, err
		}
		shown.Vars[name] = encoded
	}
	return shown, nil
}

// shownLogin hides the parts of a host's login that are secrets.
func shownLogin(host inventory.Host) sshconn.Config {
	login := host.SSH
	for _, part := range host.Sealed {
		switch part {
		case inventory.AddressPart:
			login.Address = hidden
		case inventory.PortPart:
			login.Port = 0
		case inventory.UserPart:
			login.User = hidden
		case inventory.KeyPart:
			login.IdentityFile = hidden
		case inventory.ArgsPart:
			login.Args = []string{hidden}
		}
	}
	return login
}

// shownAddress is the address that expressions see, unless that is a secret.
func shownAddress(host inventory.Host) string {
	if host.Seals(inventory.AddressPart) {
		return hidden
	}
	return host.Address
}

func (s *session) showLogin(c sshconn.Config) Login {
	login := Login{
		Address: c.Address, Port: c.Port, User: c.User, IdentityFile: c.IdentityFile, KnownHostsFile: c.KnownHostsFile,
		InsecureIgnoreHostKey: c.InsecureIgnoreHostKey, Sudo: c.Sudo, HasPassword: c.Password != "", HasSudoPassword: c.SudoPassword != "",
	}
	for _, arg := range c.Args {
		login.Args = append(login.Args, s.secrets.mask(arg))
	}
	return login
}
