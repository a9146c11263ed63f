package inventory

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// passwordVar also matches the passwords of other connection types, and of su and its like.
var passwordVar = regexp.MustCompile(`^ansible_(\w+_)?(pass|password|passphrase|private_key)$`)

// unmistakable is the length from which a password is unlikely to stand in a text by chance.
const unmistakable = 6

// fromAnsible gives Ansible's variables their meaning. dir holds group_vars and host_vars, unless it is empty.
func (r Reader) fromAnsible(
	project *ansible.Project, sources []source, form Form, dir string,
) (Reading, hcl.Diagnostics) {
	gathered, diags := gather(project, sources)
	if diags != nil {
		return Reading{}, diags
	}
	hosts, members, diags := gathered.Resolve(dir)
	if diags != nil {
		return Reading{}, diags
	}
	filler := gathered.Filler(dir, hosts, members, r.guess)
	reading := Reading{Form: form}
	imports := make([]*importer, len(hosts))
	reported := map[hcl.Range]bool{}
	for i, host := range hosts {
		m := &importer{Host: host, project: project, filler: filler, verbatim: r.Verbatim, settings: map[string]bool{}}
		imports[i] = m
		login := m.login()
		reading.Hosts = append(reading.Hosts, Host{
			Name:                  host.Name,
			Address:               login.Address,
			SSH:                   login,
			UnsupportedConnection: m.unsupportedConnection,
			Sealed:                m.sealed,
			HasPassword:           login.Password != "" || login.SudoPassword != "",
			Imported:              true,
			Listed:                form == AnsibleJSON,
		})
		if m.diags != nil && !reported[*m.diags[0].Subject] { // a group's mistake is told of its first host
			reported[*m.diags[0].Subject] = true
			diags = append(diags, m.diags...)
		}
	}
	reading.Hosts = reading.Hosts.withGroups(members)
	for _, m := range imports {
		m.fillWanted(r.Wanted)
	}

	passwords, loginSecrets := map[string]bool{}, map[string]bool{}
	for i, m := range imports {
		m.notePasswords(passwords, reading.Hosts[i])
		for _, secret := range m.loginSecrets {
			loginSecrets[secret] = true
		}
	}
	holdsPassword := finder(passwords, unmistakableIn(passwords))
	names := reading.Hosts.byName()
	// those cannot be kept from view
	isName := func(text string) bool { return names[text].Name != "" || members[text] != nil }
	for i, m := range imports {
		m.giveVars(&reading.Hosts[i], holdsPassword, isName)
	}
	maps.DeleteFunc(loginSecrets, func(secret string, _ bool) bool { return isName(secret) })
	reading.Secrets = append(unmistakableIn(passwords), unmistakableIn(loginSecrets)...)
	return reading, diags
}

func (r Reader) guess(name string, value cty.Value) []string {
	if r.Guess == nil {
		return nil
	}
	return r.Guess(name, value)
}

func unmistakableIn(secrets map[string]bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(secrets)), func(secret string) bool {
		return len(secret) < unmistakable
	})
}

// importer turns one of Ansible's hosts into one of ours.
type importer struct {
	ansible.Host
	project  *ansible.Project
	filler   *ansible.Filler
	verbatim bool

	settings              map[string]bool // the variables that are about the connection
	inPasswords           []string        // the variables that a password is made of
	sealed                []LoginPart
	loginSecrets          []string // the secrets in those parts
	unsupportedConnection string
	diags                 hcl.Diagnostics
}

// fillWanted decrypts the variables for which the vault password is worth a question.
func (m *importer) fillWanted(wanted func(name string) bool) {
	for _, name := range slices.Sorted(maps.Keys(m.Vars)) {
		if wanted != nil && wanted(name) {
			m.filler.Fill(m.Name, name, ansible.ForPlaybook)
		}
	}
}

// notePasswords passes over one that is the user's name, as on test machines: that cannot be kept from view.
func (m *importer) notePasswords(passwords map[string]bool, host Host) {
	texts := []string{host.SSH.Password, host.SSH.SudoPassword}
	for name := range m.Vars {
		if !passwordVar.MatchString(name) {
			continue
		}
		filled := m.filler.Fill(m.Name, name, ansible.ForShow)
		m.settings[name] = true
		m.inPasswords = append(m.inPasswords, filled.Uses...)
		if filled.Err == nil {
			text, _ := ansible.Text(filled.Value)
			texts = append(texts, text)
		}
	}
	for _, text := range texts {
		if text != "" && text != host.SSH.User {
			passwords[text] = true
		}
	}
}

// giveVars sets those that a playbook may see, and says why it may not see the others.
func (m *importer) giveVars(host *Host, holdsPassword func(cty.Value) bool, isName func(string) bool) {
	usable := map[string]cty.Value{}
	host.Secrets = map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(m.Vars)) {
		if m.settings[name] {
			continue
		}
		reason := ""
		filled := m.filler.Fill(m.Name, name, ansible.ForShow)
		switch {
		case withoutEffect.MatchString(name):
			reason = "is a setting of Ansible's own connection, and has no effect on migrate's"
		case filled.Err != nil:
			reason = filled.Err.Error()
		case slices.Contains(m.inPasswords, name) || slices.ContainsFunc(filled.Uses, passwordVar.MatchString) ||
			holdsPassword(filled.Value):
			reason = "holds a login or sudo password"
		}
		if reason != "" {
			host.Unusable = append(host.Unusable, Unusable{
				name, reason, m.Vars[name].At, errors.Is(filled.Err, ansible.ErrVaulted),
			})
			continue
		}
		usable[name] = filled.Value
		if filled.Changed != nil && m.verbatim {
			host.Changed = append(host.Changed, Unusable{
				Name:   name,
				Reason: filled.Changed.Error(),
				At:     m.Vars[name].At,
			})
		}
		if filled.Opaque {
			host.Opaque = append(host.Opaque, name)
		}
		if filled.Opaque || len(filled.Secrets) > 0 {
			host.Withheld = append(host.Withheld, name)
			host.Secrets[name] = slices.DeleteFunc(slices.Clone(filled.Secrets), isName)
		}
	}
	host.Vars.Value = cty.ObjectVal(usable)
	host.settings = m.settings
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
