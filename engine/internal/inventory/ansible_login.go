package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

const invalidSetting = "Invalid connection setting"

// setting is the value of a connection option, as text.
type setting struct {
	ansible.Setting
	secrets []string // in the text
	uses    []string // the variables that it is made of
}

func (m *importer) fail(s setting, summary, detail string) {
	m.diags = append(m.diags,
		hcltext.Error(s.At, summary, fmt.Sprintf("%s of the host %s %s", s.Name, m.Name, detail))...)
}

// bar is fail for a host that is in order for Ansible, and so stops only a playbook that needs it.
func (m *importer) bar(s setting, detail string) {
	value, place := strconv.Quote(s.Text), "in the environment"
	if s.Text == "" || len(s.secrets) > 0 || secretInArgs.MatchString(s.Text) {
		value = "set"
	}
	if s.At.Start.Line > 0 {
		place = fmt.Sprintf("at %s:%d", s.At.Filename, s.At.Start.Line)
	}
	m.unsupportedConnection = cmp.Or(m.unsupportedConnection,
		fmt.Sprintf("%s is %s %s, and %s", s.Name, value, place, detail))
}

// setting returns the value that wins among an option's spellings.
func (m *importer) setting(option ansible.Option) setting {
	for _, name := range option.Vars {
		m.settings[name] = true
	}
	for _, name := range option.Vars {
		filled := m.filler.Fill(m.Name, name, ansible.ForLogin)
		if filled != nil && (filled.Err != nil || !filled.Value.IsNull()) {
			return m.fromVar(name, filled)
		}
	}
	return setting{Setting: m.project.Setting(option)}
}

func (m *importer) fromVar(name string, filled *ansible.Filled) setting {
	s := setting{ansible.Setting{Name: name, At: m.Vars[name].At}, filled.Secrets, filled.Uses}
	switch {
	case errors.Is(filled.Err, ansible.ErrVaulted):
		m.fail(s, "Vaulted connection setting", fmt.Sprintf("%v. %s", filled.Err, ansible.VaultAdvice))
	case filled.Err != nil && passwordVar.MatchString(name):
		m.fail(s, "Unresolved Jinja in a connection setting",
			fmt.Sprintf("%v. Leave it out, and migrate asks for the password.", filled.Err))
	case filled.Err != nil:
		m.fail(s, "Unresolved Jinja in a connection setting", fmt.Sprintf("%v. Write the value out.", filled.Err))
	case filled.Changed != nil:
		m.fail(s, verbatim.Summary, filled.Changed.Error()+".")
	case filled.Value.Type() == cty.Bool:
		s.Text = map[bool]string{false: "False", true: "True"}[filled.Value.True()]
		return s
	default:
		var ok bool
		s.Text, ok = ansible.Text(filled.Value)
		if ok {
			return s
		}
		m.fail(s, invalidSetting, `is read as a list, a map or a fraction. Put it in quotes: on a host's line in INI, `+
			`in both kinds, as in "'1.5'".`)
	}
	return setting{}
}

// part is setting for a part of the login that is shown and stored, unless it holds a secret.
func (m *importer) part(part LoginPart, option ansible.Option) setting {
	s := m.setting(option)
	if len(s.secrets) == 0 || (part == AddressPart && s.Text == m.Name) {
		return s
	}
	if !slices.Contains(m.sealed, part) {
		m.sealed = append(m.sealed, part)
	}
	m.loginSecrets = append(m.loginSecrets, s.secrets...)
	return s
}

var (
	trailingComment = regexp.MustCompile(`\s[#;]`)
	commentAdvice   = "In ansible.cfg and in a section of variables, a comment needs a line of its own."
)

// oneLine refuses what was meant as a comment or as the next line, and what Ansible takes for a part of the value.
func (m *importer) oneLine(s setting) setting {
	switch {
	case trailingComment.MatchString(s.Text):
		m.fail(s, invalidSetting, "has a comment in its value. "+commentAdvice)
	case strings.Contains(s.Text, "\n"):
		m.fail(s, invalidSetting,
			"has a line break in its value. In ansible.cfg, an indented line continues the one above.")
	}
	return s
}

func (m *importer) flag(s setting, fallback bool) bool {
	value, ok := s.Bool()
	switch {
	case ok:
		return value
	case !s.IsSet():
		return fallback
	case strings.TrimSpace(s.Text) != "":
		m.fail(s, invalidSetting, "must be true or false. "+commentAdvice)
	}
	return fallback
}

// login follows each option of Ansible's connection, or bars the host by that option's name.
func (m *importer) login() sshconn.Config {
	m.diags = checkName(m.Name, m.At)
	options := sshOptions
	switch s := m.oneLine(m.setting(connectionOption)); ansible.ShortName(s.Text) {
	case "", "ssh", "smart":
	case "paramiko", "paramiko_ssh":
		options = paramikoOptions
	default:
		m.bar(s, `migrate reaches hosts only over SSH. Set it to ssh, or keep this host out of the playbook's groups. `+
			`A playbook reaches the controller with via = "local"`)
		before := m.diags
		address := m.part(AddressPart, ansible.Spelled("ansible_host", "", "")).Text
		m.diags = before // its settings need not make sense for SSH
		return sshconn.Config{Address: cmp.Or(address, m.Name)}
	}
	config := sshconn.Config{
		User:         m.oneLine(m.part(UserPart, options.user)).Text,
		IdentityFile: m.project.Path(m.oneLine(m.part(KeyPart, options.keyFile)).Setting),
		Password:     m.password(options.password, passwordFileOption),
	}
	config.Address = m.address(options.host)
	if port := m.oneLine(m.part(PortPart, options.port)); port.Text != "" && m.diags == nil {
		config.Port, m.diags = parsePort(strings.TrimSpace(port.Text), port.At)
	}
	m.become(&config)
	m.addArgs(&config, options)
	m.barUnsupported(config)
	return config
}

func (m *importer) address(option ansible.Option) string {
	s := m.part(AddressPart, option)
	if !s.IsSet() {
		s.Setting = ansible.Setting{Name: "The address", Text: m.Name, At: m.At}
	}
	address, ok := bareAddress(s.Text)
	switch {
	case ok || m.diags != nil:
	case s.Text == "":
		m.fail(s, "Invalid address", "is empty. If it looks up an environment variable, set that.")
	default:
		m.fail(s, "Invalid address",
			"must be only a name or an IP address. The port goes in ansible_port, and the user in ansible_user.")
	}
	return address
}

// password takes a variable before the password file, and that before the option's other spellings.
func (m *importer) password(option, fileOption ansible.Option) string {
	s := m.setting(option)
	file := m.setting(fileOption)
	if slices.Contains(option.Vars, s.Name) || file.Text == "" {
		return s.Text
	}
	password, err := m.project.Password(file.Setting)
	if err != nil {
		m.fail(file, invalidSetting, fmt.Sprintf("cannot be used: %v. Fix the file, or remove the setting.", err))
	}
	return password
}

// usualSudoFlags matches the flags that leave sudo doing what it does for migrate.
var usualSudoFlags = regexp.MustCompile(`^\s*((-[HSn]+|--set-home|--stdin|--non-interactive)(\s+|$))*$`)

func (m *importer) become(config *sshconn.Config) {
	become := m.setting(becomeOption)
	former := m.setting(formerBecomeOption)
	if !m.flag(become, false) {
		if !become.IsSet() && m.flag(former, false) {
			m.bar(former, "Ansible no longer reads it. Set ansible_become to true or false")
		}
		return
	}
	user := m.oneLine(m.setting(becomeUserOption))
	if s := m.oneLine(m.setting(methodOption)); s.Text != "" && ansible.ShortName(s.Text) != "sudo" {
		if config.User == "root" && cmp.Or(user.Text, "root") == "root" {
			return
		}
		m.bar(s, "migrate knows only sudo. Use that, or log in as root and set ansible_become to false")
	}
	if cmp.Or(user.Text, "root") == config.User && !m.flag(m.setting(sameUserOption), false) {
		return // as in Ansible, which therefore works on a host that has no sudo
	}
	config.Sudo = true
	config.SudoPassword = m.password(sudoPasswordOption, sudoPasswordFileOption)
	if user.Text != "" && user.Text != "root" {
		m.bar(user, "migrate becomes only root. Leave it out, or log in as that user and set ansible_become to false")
	}
	if s := m.setting(sudoProgramOption); !slices.Contains([]string{"", "sudo", "/usr/bin/sudo", "/bin/sudo"}, s.Text) {
		m.bar(s, "migrate runs only sudo itself. If that works on this host, set ansible_become_exe to sudo")
	}
	if s := m.setting(sudoFlagsOption); !usualSudoFlags.MatchString(s.Text) {
		m.bar(s,
			`migrate gives sudo no flags of yours. If it works without them, set ansible_become_flags to "-H -S -n"`)
	}
}

// addArgs keeps Ansible's order, because for ssh the first value of an option wins.
func (m *importer) addArgs(config *sshconn.Config, options connectionOptions) {
	first := m.words(options.sshArgs)
	// Ansible puts these before the user and the port.
	if sshconn.SetsOption(first, 'l', "User") {
		config.User = ""
	}
	if sshconn.SetsOption(first, 'p', "Port") {
		config.Port = 0
	}
	var own []string
	if !m.flag(m.setting(options.hostKeyChecking), true) {
		own = append(own, "-o", "StrictHostKeyChecking=no")
	}
	if s := m.setting(timeoutOption); s.Text != "" {
		const granted = 30 // seconds, in any case
		seconds, err := strconv.Atoi(strings.TrimSpace(s.Text))
		if err != nil {
			m.fail(s, invalidSetting, "must be a whole number of seconds. "+commentAdvice)
		} else if seconds > granted {
			own = append(own, "-o", "ConnectTimeout="+strconv.Itoa(seconds))
		}
	}
	var proxy []string
	if s := m.storedArgs(options.proxyCommand); s.Text != "" {
		proxy = []string{"-o", "ProxyCommand=" + s.Text}
	}
	at := paths{m.project.Dir, m.project.Home}
	config.Args = at.inArgs(slices.Concat(first, own, m.words(options.commonArgs), m.words(options.extraArgs), proxy))
}

func (m *importer) storedArgs(option ansible.Option) setting {
	s := m.part(ArgsPart, option)
	if secretInArgs.MatchString(s.Text) || slices.ContainsFunc(s.uses, passwordVar.MatchString) {
		m.fail(s, "Password in SSH arguments", argsAreStored)
	}
	return s
}

func (m *importer) words(option ansible.Option) []string {
	s := m.storedArgs(option)
	words, err := ansible.Words(s.Text, false)
	switch {
	case err != nil:
		m.fail(s, invalidSetting, fmt.Sprintf("cannot be split into words: %v. Fix its quoting.", err))
	case slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "#") }):
		m.fail(s, invalidSetting, "has a comment in its value. "+commentAdvice)
	case len(words) > 0 && !strings.HasPrefix(words[0], "-"):
		m.fail(s, invalidSetting, "must start with an option of ssh, such as -o or -J.")
	}
	return words
}

func (m *importer) barUnsupported(config sshconn.Config) {
	if s := m.setting(sshProgramOption); s.Text != "" && !m.isUsualSSH(s) {
		m.bar(s, "migrate runs no other program than the ssh on the PATH. Say in ssh_config what that one does, "+
			"and set ansible_ssh_executable to ssh")
	}
	if s := m.setting(pkcs11Option); s.Text != "" {
		m.bar(s, "migrate takes no PIN from an inventory. Load the token with ssh-add -s, and remove the setting")
	}
	if s := m.setting(promptOption); config.Password != "" && s.Text != "" && !strings.Contains(s.Text, "assword") {
		m.bar(s, "migrate gives the password only to a prompt for a password. Remove both, and it asks on the terminal")
	}
	if s := m.setting(keyOption); s.Text != "" {
		s.Text = ""
		m.bar(s, "migrate takes no key from an inventory. Name its file in ansible_private_key_file, "+
			"and remove the setting")
	}
	if s := m.setting(shellOption); s.Text == "powershell" || s.Text == "cmd" {
		m.bar(s, "migrate needs a POSIX shell. Keep this host out of the playbook's groups")
	}
}

func (m *importer) isUsualSSH(s setting) bool {
	usual, _ := exec.LookPath("ssh") // without one, only the name will do
	return s.Text == "ssh" || ansible.SameFile(usual, m.project.Path(s.Setting))
}
