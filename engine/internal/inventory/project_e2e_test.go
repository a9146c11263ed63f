//go:build e2e

package inventory

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// inProject returns a command of Ansible's that has the reader's surroundings.
func inProject(r Reader, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = r.Dir
	cmd.Env = slices.Clone(r.Environment)
	return cmd
}

func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var stderr strings.Builder
	cmd.Stderr = &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s%s", cmd, err, output, &stderr)
	}
	return string(output)
}

// encrypted returns a text under the password "open-sesame".
func encrypted(t *testing.T, text string) string {
	t.Helper()
	r, file := withHosts(text, "password", "open-sesame").create(t)
	return outputOf(t,
		inProject(r, "ansible-vault", "encrypt", "--vault-password-file", "password", "--output", "-", file))
}

func inline(vaulted string) string {
	return "!vault |" + strings.ReplaceAll("\n"+strings.TrimSpace(vaulted), "\n", "\n        ") + "\n"
}

// These stand in for ssh and sshpass. They write down what Ansible gives them, and connect to nothing.
const (
	fakeSSH = `#!/bin/sh
for command; do :; done
host=$(printf %s "$command" | sed -n 's/.*HOST=\([a-z0-9]*\).*/\1/p')
[ -n "$host" ] || exit 0
printf '%s\n' "$@" >"$HOME/$host.args"
printf %s "$LOGIN_PASSWORD" >"$HOME/$host.login"
password=
prompt=$(printf %s "$command" | grep -o '\[sudo via ansible[^]]*\] password:') && printf %s "$prompt" >&2 && read -r password
printf %s "$password" >"$HOME/$host.sudo"
`
	fakeSSHPass = `#!/bin/bash
read -r -u "${1#-d}" LOGIN_PASSWORD
shift
LOGIN_PASSWORD=$LOGIN_PASSWORD exec "$@"
`
)

// effective returns what OpenSSH makes of a command line.
func effective(t *testing.T, dir string, args []string) (lines []string) {
	t.Helper()
	cmd := exec.Command("ssh", append([]string{"-G", "-F", os.DevNull}, args...)...)
	for line := range strings.Lines(outputOf(t, cmd)) {
		keyword, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if keyword == "identityfile" && !filepath.IsAbs(value) {
			value = filepath.Join(dir, value)
		}
		if slices.Contains(
			strings.Fields("hostname port user identityfile proxyjump proxycommand stricthostkeychecking"), keyword) {
			lines = append(lines, keyword+" "+value)
		}
	}
	return lines
}

func TestLoginsAgreeWithAnsible(t *testing.T) {
	const become = "[privilege_escalation]\nbecome = yes\n"
	vaultedWord := encrypted(t, "vaulted-word")
	for name, p := range map[string]project{
		"ansible.cfg": {files: []string{
			"conf/my.cfg", "[DEFAULT]\nREMOTE_PORT: 2201\n[defaults] ; note\n  remote_user = \"ops\" ; note\n" +
				"# remote_user = no\n" +
				"  private_key_file = $KEYS/ops\n  host_key_checking = yes\n" + become +
				"[sudo_become_plugin]\npassword = a;b#c\n" +
				"[ssh_connection]\nhost_key_checking = no\nssh_common_args = -4\n  -J gate\n",
			"ansible.cfg", "[defaults]\nremote_user = not-this",
			"hosts", "a\nb ansible_user=root\nc ansible_become=no ansible_ssh_common_args=-C " +
				"ansible_private_key_file=~/c ansible_host_key_checking=1\n" +
				"d ansible_ssh_args='-l first -oPort=2202' ansible_user=second ansible_port=2203\n" +
				"e ansible_ssh_extra_args='-l last -p 2202' ansible_ssh_user=legacy ansible_user=new " +
				"ansible_become_pass=own\n" +
				"f ansible_user=app ansible_become_user=app\n" +
				`g ansible_ssh_common_args="-J {{ ansible_user | d('x') }}@{{ ansible_host | d('y') }}.gate:{{ ` +
				`ansible_port | default(22) }}"`,
		}, env: []string{"ANSIBLE_CONFIG=conf/my.cfg", "KEYS=keys"}},
		"the environment": {files: []string{
			"ansible.cfg", "[defaults]\nremote_user = no\nremote_port = 1\nprivate_key_file = no\n[ssh_connection]\n" +
				"ssh_args = -J no",
			"hosts", "a\nb ansible_port=2202 ansible_sudo_pass=own ansible_become_password=other",
		}, env: []string{
			"ANSIBLE_REMOTE_USER=ops", "ANSIBLE_REMOTE_PORT=2201", "ANSIBLE_PRIVATE_KEY_FILE=key", "ANSIBLE_BECOME=1",
			"ANSIBLE_BECOME_PASS=word",
			"ANSIBLE_SSH_ARGS=-o ProxyCommand='nc %h %p'", "ANSIBLE_HOST_KEY_CHECKING=true",
			"ANSIBLE_SSH_HOST_KEY_CHECKING=false",
		}},
		"password files and vaults": {files: []string{
			".ansible.cfg", "[defaults]\nvault_identity_list = x@wrong, y@keys-client\n" +
				"connection_password_file = login\nbecome_password_file = sudo\n" +
				become + "become_allow_same_user = true\n[sudo_become_plugin]\npassword = not-this",
			"wrong", "wrong", "keys-client", "#!/bin/sh\n[ \"$2\" = y ] && echo open-sesame", "login", " login-word \n",
			"sudo", "#!/bin/sh\necho sudo-word",
			"hosts", "a\nb\nc ansible_user=root",
			"host_vars/b/vars.yml", "ansible_become_password: " + inline(vaultedWord),
			"host_vars/b/vault.yml",
			encrypted(t, "ansible_user: vaulted\nansible_password: '{{ ansible_become_password }}!'"),
		}},
		"lookups, and variables in the current directory": {files: []string{
			"inv/hosts", "[web]\na\nb\n[gates]\ng ansible_host=192.0.2.1",
			"inv/group_vars/all", "ansible_port: 1\nansible_user: no",
			"group_vars/all",
			"ansible_port: \"{{ lookup('pipe', 'echo 2201') }}\"\nansible_user: \"{{ lookup('file', 'user') }}\"",
			"inv/group_vars/web", "ansible_user: \"{{ lookup('env', 'U') }}\"\n" +
				"ansible_ssh_common_args: -J {{ hostvars[groups.gates[0]].ansible_host }}",
			"inv/host_vars/b", "ansible_port: 2", "host_vars/b",
			"ansible_port: 2202\nansible_private_key_file: '{{ inventory_dir }}/key'",
			"files/user", "from-file\n",
		}, env: []string{"U=from-env"}, inventory: "inv/hosts"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p.files = append(p.files, "bin/ssh", fakeSSH, "bin/sshpass", fakeSSHPass)
			r, source := p.create(t)
			reading, diags := r.Read(source)
			if diags != nil {
				t.Fatal(diags)
			}
			cmd := inProject(r, "ansible", "all", "-i", source, "-m", "raw", "-a", "echo HOST={{ inventory_hostname }}")
			cmd.Env = append(cmd.Env, "PATH="+r.Dir+"/bin:"+os.Getenv("PATH"))
			said, _ := cmd.CombinedOutput() // it misses the answer of a real sudo
			for _, host := range reading.Hosts {
				noted := func(what string) string {
					content, err := os.ReadFile(filepath.Join(r.Dir, host.Name+"."+what))
					if err != nil {
						t.Fatalf("%v\n%s", err, said)
					}
					return string(content)
				}
				theirs := strings.Split(strings.TrimSpace(noted("args")), "\n")
				command := theirs[len(theirs)-1]
				same(t, "the login of "+host.Name, effective(t, r.Dir, commandLine(host)),
					effective(t, r.Dir, theirs[:len(theirs)-1]))
				same(t, "sudo on "+host.Name, host.SSH.Sudo, strings.Contains(command, "sudo "))
				same(t, "the passwords of "+host.Name, []string{host.SSH.Password, host.SSH.SudoPassword},
					[]string{noted("login"), noted("sudo")})
				same(t, "the bar on "+host.Name, host.UnsupportedConnection, "")
			}
		})
	}
}

// commandLine gives ssh a login with the precedence that a connection does.
func commandLine(host Host) (args []string) {
	login := host.SSH
	if login.User != "" {
		args = append(args, "-l", login.User)
	}
	if login.Port != 0 {
		args = append(args, "-p", strconv.Itoa(login.Port))
	}
	if login.IdentityFile != "" {
		args = append(args, "-o", "IdentityFile="+login.IdentityFile)
	}
	return slices.Concat(args, login.Args, []string{login.Address})
}

func TestProjectsAgreeWithAnsible(t *testing.T) {
	common := []string{
		"inv/10-web", "[web-1]\nw1 m=\"{'host': 1}\"\n[web-1:vars]\nm={'a': {'group': 1}}", "inv/sub/db.yml",
		"db:\n  hosts: {d1: }",
		"inv/hosts.yml.old", "old:\n  hosts: {o1: }", "inv/notes.txt", "[notes]\nn1", "inv/edited~", "[edited]\ne1",
		"inv/.hidden", "h1",
		"inv/cloud.sh",
		"#!/bin/sh\ncase $1 in --list) echo '{\"cloud\": [\"c1\"]}';; *) echo '{\"asked\": \"'$2'\"}';; esac",
		"inv/group_vars/all.yml", "m: {a: {all: 1}}", "inv/group_vars/web_1.yml", "renamed: true",
		"inv/group_vars/db.vars", "other: true",
		"plays/group_vars/db.yml", "beside_playbook: true",
	}
	constructed := []string{
		"inv/zz.yml", "plugin: constructed\nkeyed_groups: [{key: asked, prefix: named}]\ncompose: {made: '1 + 1'}",
		"inv/30-secret.yml", encrypted(t, "hidden:\n  hosts: {s1: {word: vaulted-word}}"), "password", "open-sesame",
		"inv/host_vars/d1.yml", encrypted(t, "word: vaulted-word"),
	}
	for name, c := range map[string]struct {
		config string
		more   []string
	}{
		"defaults": {},
		"ignore rules": {
			config: "[defaults]\ninventory_ignore_extensions = .sh, 'web'\n[inventory]\nignore_patterns = ^su.$, never",
		},
		"other options": {config: "[defaults]\nhash_behaviour = merge\nforce_valid_group_names = always\n" +
			"playbook_dir = plays\n" +
			"yaml_valid_extensions = .yml, .vars, .old\n[inventory]\nenable_plugins = ansible.builtin.yaml, ini"},
		"no vars plugin": {config: "[defaults]\nvars_plugins_enabled ="},
		"a plugin":       {more: constructed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r, source := project{
				files:     slices.Concat(common, c.more, []string{"ansible.cfg", c.config}),
				inventory: "inv",
			}.create(t)
			cmd := inProject(r, "ansible-inventory", "--list", "-i", source)
			if c.more != nil {
				r.Vault = &ansible.Vault{IDs: []string{"password"}}
				cmd.Args = append(cmd.Args, "--vault-id", "password")
			}
			reading, diags := r.Read(source)
			if diags != nil {
				t.Fatal(diags)
			}
			var listing map[string]listed
			must(t, json.Unmarshal([]byte(outputOf(t, cmd)), &listing))
			ours := reading.Hosts.Members()
			delete(ours, all)
			same(t, "groups", ours, listedMembers(listing))
			for _, host := range reading.Hosts {
				theirs := map[string]cty.Value{}
				for name, v := range listing["_meta"].Hostvars[host.Name] {
					theirs[name] = v.Value
				}
				same(t, "the vars of "+host.Name, hcltext.Literal(host.Vars.Value),
					hcltext.Literal(cty.ObjectVal(theirs)))
				same(t, "a vaulted var of "+host.Name, slices.Contains(host.Withheld, "word"),
					host.Vars.Type().HasAttribute("word"))
			}
		})
	}
}

func TestJinjaAgreesWithAnsible(t *testing.T) {
	expressions := []string{
		"inventory_hostname_short", "inventory_file", "playbook_dir", "group_names", "groups.all", "groups['empty']",
		"groups.web | last",
		"hostvars['b'].ip", "hostvars.b['inventory_hostname']", "hostvars[groups.web[-1]].own",
		"hostvars.b.ansible_host | default('none')",
		"hostvars.nobody.ip | default('none')", "nope | default(ip)", "ip | default(nope)", "broken | d('caught')",
		"nope.deeper | default(1)",
		"empty | default('kept')", "empty | default('replaced', true)", "map.list.1",
		"map['list'][5] | default('short')", "map.nope is defined",
		"nope is not defined", "ip is undefined", "not empty", "empty or 'second'", "ip and 'second'",
		"'x' if 'web' in group_names else nope",
		"'list' in map", "'0.2' not in ip", "port == 22", "port != '22'", "port + 1", "'a' + 'b' ~ port | string",
		"map.list + ['c']",
		"' A b ' | trim | lower | replace(' ', '-') | upper", "ip.split('.')[-1] | int + 1",
		"ip | split('.') | join('-')", "map.list | first",
		"'Yes' | bool", "'y' | bool", "empty | ternary('a', 'b')", "'~/key' | expanduser", "ip | mandatory",
		"lookup('vars', 'i' ~ 'p')",
		"not 1 == 2 and ('a' if false else 'b' if none else 'c') == 'c'", "ansible_host",
	}
	cases := map[string]string{}
	for _, expression := range expressions {
		cases[expression] = "{{ " + expression + " }}"
	}
	encoded, err := json.Marshal(map[string]map[string]string{"cases": cases})
	must(t, err)
	r, source := withHosts("[web]\na.example.test ip=192.0.2.1\nb ip=192.0.2.2 own='{{ ip }}'\n[empty]\n"+
		"[outer:children]\nweb",
		"group_vars/all", "port: 22\nempty: ''\nmap: {list: [a, b]}\nbroken: '{{ nope }}'",
		"host_vars/a.example.test.json", string(encoded)).create(t)
	reading, diags := r.Read(source)
	if diags != nil || reading.Hosts[0].Unusable[0].Name != "broken" || len(reading.Hosts[0].Unusable) > 1 {
		t.Fatal(diags, reading.Hosts)
	}
	outputOf(t,
		inProject(r, "ansible", "a.example.test", "-i", source, "-m", "debug", "-a", "var=cases", "--tree", "out"))
	content, err := os.ReadFile(filepath.Join(r.Dir, "out/a.example.test"))
	must(t, err)
	var theirs struct{ Cases ctyjson.SimpleJSONValue }
	must(t, json.Unmarshal(content, &theirs))
	if !theirs.Cases.Type().IsObjectType() {
		t.Fatalf("%s", content)
	}
	for _, expression := range expressions {
		shown := func(cases cty.Value) string { // until 2.19, Ansible makes text of a computed number
			return strings.Trim(hcltext.Literal(cases.GetAttr(expression)), `"`)
		}
		same(t, expression, shown(reading.Hosts[0].Vars.GetAttr("cases")), shown(theirs.Cases.Value))
	}
}
