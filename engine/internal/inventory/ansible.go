package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/remote"
)

// passwordVar also matches the passwords of other connection types, and of su and its like.
var passwordVar = regexp.MustCompile(`^ansible_(\w+_)?(pass|password|passphrase|private_key)$`)

var trailingComment = regexp.MustCompile(`\s[#;]`)

// unmistakable is the length from which a password is unlikely to stand in a text by chance.
const unmistakable = 6

// fromAnsible gives Ansible's variables their meaning. dir holds group_vars and host_vars, unless it is empty.
func fromAnsible(source *ansible.Inventory, form Form, dir, home string) (Reading, hcl.Diagnostics) {
	hosts, members, diags := source.Resolve(dir)
	if diags != nil {
		return Reading{}, diags
	}
	cwd, err := os.Getwd() // where Ansible's relative paths start
	if err != nil {
		return Reading{}, unreadable(err)
	}
	at := paths{cwd, home}
	reading := Reading{Form: form}
	imports, passwords, reported := make([]*importer, len(hosts)), map[string]bool{}, map[hcl.Range]bool{}
	for i, host := range hosts {
		m := &importer{Host: host, filled: host.Fill(at.absolute(dir)), settings: map[string]bool{}}
		config := m.config(at)
		m.notePasswords(passwords, config.User)
		imports[i], reading.Hosts = m, append(reading.Hosts, Host{
			Name: host.Name, Address: config.Address, SSH: config, Barred: m.barred,
			HasPassword: config.Password != "" || config.SudoPassword != "", Imported: true, Listed: form == AnsibleJSON,
		})
		if m.diags != nil && !reported[*m.diags[0].Subject] { // a group's mistake is told of its first host
			diags, reported[*m.diags[0].Subject] = append(diags, m.diags...), true
		}
	}
	reading.Hosts = reading.Hosts.withGroups(members)
	reading.Secrets = slices.DeleteFunc(slices.Sorted(maps.Keys(passwords)), func(password string) bool { return len(password) < unmistakable })
	holdsPassword := finder(passwords, reading.Secrets)
	for i, m := range imports {
		m.giveVars(&reading.Hosts[i], holdsPassword)
	}
	return reading, diags
}

// importer turns one of Ansible's hosts into one of ours.
type importer struct {
	ansible.Host
	filled   map[string]*ansible.Filled
	settings map[string]bool // the variables that are about the connection
	secret   []string        // the variables that a password is made of
	barred   string
	diags    hcl.Diagnostics
}

// setting is the value of a connection variable, as text. It is zero if the variable is not set.
type setting struct {
	name, text string
	at         hcl.Range
}

func (m *importer) fail(s setting, summary, detail string) {
	m.diags = append(m.diags, hcltext.Error(s.at, summary, fmt.Sprintf("%s of the host %s %s", s.name, m.Name, detail))...)
}

// bar is fail for a host that is in order for Ansible, and so stops only a playbook that needs it.
func (m *importer) bar(s setting, detail string) {
	m.barred = cmp.Or(m.barred, fmt.Sprintf("%s is %q at %s:%d, and %s", s.name, s.text, s.at.Filename, s.at.Start.Line, detail))
}

// setting returns the first that is set of the names that Ansible has for one thing.
func (m *importer) setting(names ...string) setting {
	for _, name := range names {
		m.settings[name] = true
	}
	for _, name := range names {
		filled, s := m.filled[name], setting{name: name, at: m.Vars[name].At}
		switch {
		case filled == nil || (filled.Err == nil && filled.Value.IsNull()):
			continue
		case filled.Err != nil:
			summary, cure := "Unresolved Jinja in a connection setting", "Write the value out."
			if errors.Is(filled.Err, ansible.ErrVaulted) {
				summary = "Vaulted connection setting"
			}
			if passwordVar.MatchString(name) {
				cure = "Leave it out, and migrate asks for the password. Or keep it in a file that is vaulted as a whole. " + ansible.Delegate + "."
			}
			m.fail(s, summary, fmt.Sprintf("%v. %s", filled.Err, cure))
		case filled.Value.Type() == cty.Bool:
			s.text = map[bool]string{false: "False", true: "True"}[filled.Value.True()]
			return s
		default:
			var ok bool
			if s.text, ok = ansible.Text(filled.Value); ok {
				return s
			}
			m.fail(s, "Invalid connection setting", "is read as a list, a map or a fraction. Put it in quotes: on a host's line in INI, in both kinds, as in \"'1.5'\".")
		}
		break
	}
	return setting{}
}

// uncommented refuses what was meant as a comment, and what Ansible takes for a part of the value.
func (m *importer) uncommented(names ...string) string {
	s := m.setting(names...)
	if trailingComment.MatchString(s.text) {
		m.fail(s, "Invalid connection setting", "has a comment in its value. In a section of variables, a comment needs a line of its own.")
	}
	return s.text
}

func (m *importer) flag(fallback bool, names ...string) bool {
	switch s := m.setting(names...); strings.ToLower(strings.TrimSpace(s.text)) {
	case "":
	case "y", "yes", "on", "1", "true", "t":
		return true
	case "n", "no", "off", "0", "false", "f":
		return false
	default:
		m.fail(s, "Invalid connection setting", "must be true or false. In a section of variables, a comment needs a line of its own.")
	}
	return fallback
}

func (m *importer) config(at paths) remote.Config {
	m.diags = checkName(m.Name, m.At)
	switch s := m.setting("ansible_connection"); strings.TrimPrefix(strings.TrimPrefix(s.text, "ansible.builtin."), "ansible.legacy.") {
	case "", "ssh", "smart", "paramiko", "paramiko_ssh":
	default:
		m.bar(s, `migrate reaches hosts only over SSH. Set it to ssh, or keep this host out of the playbook's groups. A playbook reaches the controller with via = "local"`)
		before := m.diags
		address := m.setting("ansible_host").text
		m.diags = before // its settings need not make sense for SSH
		return remote.Config{Address: cmp.Or(address, m.Name)}
	}
	config := remote.Config{
		User:         m.uncommented("ansible_ssh_user", "ansible_user"),
		IdentityFile: at.absolute(m.uncommented("ansible_ssh_private_key_file", "ansible_private_key_file")),
		Password:     m.setting("ansible_ssh_password", "ansible_ssh_pass", "ansible_password").text,
		Args:         at.inArgs(m.args()),
	}
	address := cmp.Or(m.setting("ansible_ssh_host", "ansible_host"), setting{"The address", m.Name, m.At})
	var ok bool
	if config.Address, ok = bareAddress(address.text); !ok && m.diags == nil {
		m.fail(address, "Invalid address", "must be only a name or an IP address. The port goes in ansible_port, and the user in ansible_user.")
	}
	if port := m.setting("ansible_ssh_port", "ansible_port"); port.text != "" {
		var diags hcl.Diagnostics
		config.Port, diags = parsePort(port.text, port.at)
		m.diags = append(m.diags, diags...)
	}
	if config.Sudo = m.flag(false, "ansible_become", "ansible_sudo"); config.Sudo {
		config.SudoPassword = m.setting("ansible_sudo_pass", "ansible_become_pass", "ansible_become_password").text
		if s := m.setting("ansible_become_method"); !slices.Contains([]string{"", "sudo", "ansible.builtin.sudo"}, s.text) {
			m.bar(s, "migrate knows only sudo. Use that, or log in as root and set ansible_become to false")
		}
		if s := m.setting("ansible_sudo_user", "ansible_become_user"); s.text != "" && s.text != "root" {
			m.bar(s, "migrate becomes only root. Leave it out, or log in as that user and set ansible_become to false")
		}
	}
	return config
}

// args keeps Ansible's order, because for ssh the first value of an option wins.
func (m *importer) args() (args []string) {
	add := func(name string) {
		s := m.setting(name)
		words, err := ansible.Words(s.text, false)
		switch {
		case err != nil:
			m.fail(s, "Invalid connection setting", fmt.Sprintf("cannot be split into words: %v. Mend its quoting.", err))
		case len(words) > 0 && !strings.HasPrefix(words[0], "-"):
			m.fail(s, "Invalid connection setting", "must start with an option of ssh, such as -o or -J.")
		case secretInArgs.MatchString(s.text) || (s.text != "" && slices.ContainsFunc(m.filled[name].Uses, passwordVar.MatchString)):
			m.fail(s, "Password in SSH arguments", argsAreStored)
		}
		args = append(args, words...)
	}
	add("ansible_ssh_args")
	if !m.flag(true, "ansible_ssh_host_key_checking", "ansible_host_key_checking") {
		args = append(args, "-o", "StrictHostKeyChecking=no")
	}
	add("ansible_ssh_common_args")
	add("ansible_ssh_extra_args")
	return args
}

// notePasswords passes over one that is the user's name, as on test machines: that cannot be kept from view.
func (m *importer) notePasswords(passwords map[string]bool, user string) {
	for name, filled := range m.filled {
		if !passwordVar.MatchString(name) {
			continue
		}
		m.settings[name], m.secret = true, append(m.secret, filled.Uses...)
		if filled.Err != nil {
			continue
		}
		if text, _ := ansible.Text(filled.Value); text != "" && text != user {
			passwords[text] = true
		}
	}
}

// giveVars sets those that a playbook may see, and says why it may not see the others.
func (m *importer) giveVars(host *Host, holdsPassword func(cty.Value) bool) {
	usable, madeOf := map[string]cty.Value{}, map[string][]string{}
	var unusable []Unusable
	for _, name := range slices.Sorted(maps.Keys(m.filled)) {
		switch filled := m.filled[name]; {
		case m.settings[name]:
		case filled.Err != nil:
			unusable = append(unusable, Unusable{name, filled.Err.Error(), m.Vars[name].At})
		case slices.Contains(m.secret, name) || slices.ContainsFunc(filled.Uses, passwordVar.MatchString) || holdsPassword(filled.Value):
			unusable = append(unusable, Unusable{name, "holds a login or sudo password", m.Vars[name].At})
		default:
			if usable[name] = filled.Value; filled.Uses != nil {
				madeOf[name] = filled.Uses
			}
		}
	}
	host.Vars.Value, host.Unusable, host.MadeOf = cty.ObjectVal(usable), unusable, madeOf
}

// finder returns a test for whether a value is one of the passwords, or plainly contains one.
func finder(passwords map[string]bool, long []string) func(cty.Value) bool {
	var pairs []string
	for _, password := range long {
		pairs = append(pairs, password, "")
	}
	remover := strings.NewReplacer(pairs...) // looks for all at once, and each host may have its own
	return func(value cty.Value) bool {
		for _, part := range cty.DeepValues(value) {
			if text, _ := ansible.Text(part); passwords[text] || remover.Replace(text) != text {
				return true
			}
		}
		return false
	}
}
