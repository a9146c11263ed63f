package inventory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// project is an Ansible project, which is read from its own directory.
type project struct {
	files     []string // names and contents in turn; one that starts with #! is executable
	env       []string
	inventory string // "hosts", if empty
}

// create returns the reader, and what to give it.
func (p project) create(t *testing.T) (Reader, string) {
	t.Helper()
	dir := filepath.Dir(write(t, append([]string{".keep", ""}, p.files...)...))
	for i := 0; i < len(p.files); i += 2 {
		if strings.HasPrefix(p.files[i+1], "#!") {
			must(t, os.Chmod(filepath.Join(dir, p.files[i]), 0o700))
		}
	}
	if p.inventory == "" {
		p.inventory = "hosts"
	}
	env := append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "LC_ALL=C.UTF-8"}, p.env...)
	return Reader{
		Surroundings: ansible.Surroundings{Dir: dir, Home: dir, Environment: env},
		Verbatim:     true,
	}, filepath.Join(dir, p.inventory)
}

func (p project) read(t *testing.T) (Reading, hcl.Diagnostics) {
	t.Helper()
	r, source := p.create(t)
	return r.Read(source)
}

func configured(config string, env ...string) project {
	return project{files: []string{"ansible.cfg", config, "hosts", "a"}, env: env}
}

func withHosts(text string, more ...string) project {
	return project{files: append([]string{"hosts", text}, more...)}
}

func TestASettingThatCannotBeFollowedBarsTheHostByName(t *testing.T) {
	const become = "[privilege_escalation]\nbecome = yes\n"
	for want, p := range map[string]project{
		"transport":                 configured("[defaults]\ntransport = local"),
		"become_method":             configured(become + "become_method = su"),
		"become_exe":                configured(become + "become_exe = sudo su -"),
		"flags":                     configured(become + "[sudo_become_plugin]\nflags = -i"),
		"ANSIBLE_SUDO_USER":         configured(become, "ANSIBLE_SUDO_USER=postgres"),
		"ssh_executable":            configured("[ssh_connection]\nssh_executable = ./bin/ssh"),
		"ANSIBLE_PKCS11_PROVIDER":   configured("", "ANSIBLE_PKCS11_PROVIDER=/lib/token.so"),
		"ansible_sshpass_prompt":    withHosts("a ansible_password=hunter2 ansible_sshpass_prompt=passphrase"),
		"ansible_private_key is":    withHosts("a ansible_private_key=hunter2"),
		"ansible_shell_type":        withHosts("a ansible_shell_type=powershell"),
		"ansible_sudo":              withHosts("a ansible_sudo=true"),
		"ansible_become_exe is set": withHosts("a ansible_become=1 ansible_become_exe='env TOKEN=hunter2 sudo'"),
	} {
		reading, diags := p.read(t)
		if diags != nil || !strings.HasPrefix(reading.Hosts[0].UnsupportedConnection, want) ||
			strings.Contains(reading.Hosts[0].UnsupportedConnection, "hunter2") {
			t.Errorf("%s: got %+v, %v", want, reading.Hosts, diags)
		}
	}
}

func TestHarmlessSettingsBarNothing(t *testing.T) {
	for _, p := range []project{
		configured("[privilege_escalation]\nbecome = yes\nbecome_method = ansible.builtin.sudo\n" +
			"become_user = 'root'\n" +
			"become_exe = /usr/bin/sudo\nbecome_flags = -H -S\nbecome_ask_pass = false"),
		configured("[privilege_escalation]\nbecome_method = su\nbecome_flags = -i\n[defaults]\n" +
			"become_password_file = gone"),
		configured("[defaults]\ntransport = smart\ntimeout = 10\nvault_password_file = gone\nvars_plugins = gone\n" +
			"remote_port =\n" +
			"vars_plugins_enabled = ansible.builtin.host_group_vars\n[ssh_connection]\nssh_executable = ssh\n" +
			"retries = 3\npipelining = true"),
		withHosts("a ansible_shell_type=fish ansible_sshpass_prompt=Password: ansible_password=hunter2"),
		withHosts("a ansible_user=app ansible_become=1 ansible_become_user=app"),
		withHosts("a ansible_sudo=true ansible_become=false"),
	} {
		if reading, diags := p.read(t); diags != nil || reading.Hosts[0].UnsupportedConnection != "" {
			t.Errorf("%q: got %+v, %v", p.files, reading.Hosts, diags)
		}
	}
}

func TestNoConnectionSettingIsTakenForAPlainVariable(t *testing.T) {
	reading, diags := withHosts("a ansible_ssh_pipelining=1 ansible_ssh_retries=2 ansible_become_user=x " +
		"ansible_ssh_timeout=90 " +
		"ansible_paramiko_user=x ansible_python_interpreter=/bin/python").read(t)
	if diags != nil {
		t.Fatal(diags)
	}
	same(t, "vars", vars(reading.Hosts)["a"], `{ ansible_python_interpreter = "/bin/python" }`)
	same(t, "login", reading.Hosts[0].SSH, sshconn.Config{Address: "a", Args: []string{"-o", "ConnectTimeout=90"}})
	same(t, "settings without effect", len(reading.Hosts[0].Unusable), 4)
}

func TestParamikoHasSpellingsOfItsOwn(t *testing.T) {
	reading, diags := withHosts("a ansible_connection=paramiko ansible_user=other ansible_paramiko_user=ops "+
		"ansible_paramiko_host=b",
		"ansible.cfg", "[paramiko_connection]\nproxy_command = ssh -W %h:%p gate").read(t)
	if diags != nil {
		t.Fatal(diags)
	}
	same(t, "login", reading.Hosts[0].SSH, sshconn.Config{
		Address: "b",
		User:    "ops",
		Args:    []string{"-o", "ProxyCommand=ssh -W %h:%p gate"},
	})
}

func TestAProjectIsRefusedByName(t *testing.T) {
	login := func(jinja string) project { return withHosts("a\n[all:vars]\nansible_user=" + jinja) }
	inDirectory := func(files ...string) project { return project{files: files, inventory: "inv"} }
	for want, p := range map[string]project{
		"ansible.cfg:1,0-0: Invalid ansible.cfg":  configured("remote_user = ops"),
		"Line 2 has set this key":                 configured("[defaults]\nremote_user = a\nREMOTE_USER = b"),
		"[defaults] is there twice":               configured("[defaults]\n[defaults]"),
		"not KEY = VALUE":                         configured("[defaults]\nhunter2"),
		"remote_user of the host a has a comment": configured("[defaults]\nremote_user = ops # note"),
		"ssh_args of the host a has a comment":    configured("[ssh_connection]\nssh_args = -4 # note"),
		"continues the one above":                 configured("[defaults]\nremote_user = ops\n  remote_port = 22"),
		"become of the host a must be true":       configured("[privilege_escalation]\nbecome = yes # note"),
		"$ANSIBLE_REMOTE_PORT":                    configured("", "ANSIBLE_REMOTE_PORT=ssh"),
		"whole number of seconds":                 configured("[defaults]\ntimeout = 1m"),
		"Password in SSH arguments": configured("[ssh_connection]\n" +
			"ssh_args = -o 'ProxyCommand=sshpass -p hunter2 ssh b'"),
		"gone gave no password": configured("[defaults]\nconnection_password_file = gone"),
		"precedence changes": configured("[defaults]\nprecedence = groups_inventory, " +
			"all_inventory"),
		"names community.sops.sops": configured("[defaults]\n" +
			"vars_plugins_enabled = host_group_vars,community.sops.sops"),
		"Unsupported vars plugin": withHosts("a", "vars_plugins/cmdb.py", ""),
		"ignore_patterns cannot be used": inDirectory("inv/a", "a", "ansible.cfg",
			"[inventory]\nignore_patterns = ^(?!a)"),
		"does not read in a directory": inDirectory("inv/a.json", `{"_meta": {}, "g": ["a"]}`),
		"Credential":                   inDirectory("inv/a", "a", "inv/db_pass", "hunter2 salt=abc"),
		"no JSON object":               withHosts("#!/bin/sh\necho hunter2"),
		"take it for a host":           withHosts("#!/bin/sh\necho '{\"g\": {}}'"),
		"use_vars_plugins":             withHosts("plugin: constructed\nuse_vars_plugins: true"),
		"the filter ipaddr":            login("{{ 'hunter2' | ipaddr }}"),
		"the lookup dig":               login("{{ lookup('dig', 'hunter2') }}"),
		"{% statement %}":              login("{% if x %}hunter2{% endif %}"),
		"the sign -":                   login("{{-1}}"),
		"a backslash":                  login(`{{ 'hunter2\n' }}`),
		"not closed":                   login("{{ 'hunter2'"),
		"hostvars[HOST][NAME]":         login("{{ hostvars | first }}"),
		"only a run of Ansible sets":   login("{{ ansible_env.USER | default('ops') }}"),
		"a command that failed":        login("{{ lookup('pipe', 'echo hunter2; false') }}"),
		"more than 2000":               login("{{ " + strings.Repeat("(", 100_000)),
		"grows too large": login("{{ 'a'" +
			strings.Repeat(" | replace('a', 'aaaaaaaaaa')", 12) + " }}"),
		"composed form": withHosts("a ansible_password=hunter2e\u0301"),
		"is not UTF-8": {
			files: login("{{ lookup('env', 'U') }}").files,
			env:   []string{"U=hunter2\xe9"},
		},
	} {
		_, diags := p.read(t)
		if len(diags) != 1 || !strings.Contains(diags.Error(), want) ||
			strings.Contains(diags.Error(), "hunter2") {
			t.Errorf("%.200q gave %v, want %q", p.files, diags, want)
		}
	}
}

func TestOnlyAVariableWhoseBytesWouldChangeIsListed(t *testing.T) {
	reading, diags := withHosts("a", "host_vars/a", "path: cafe\u0301\ncopy: \"{{ path }}\"\nzone: east").read(t)
	if diags != nil {
		t.Fatal(diags)
	}
	var names []string
	for _, changed := range reading.Hosts[0].Changed {
		names = append(names, changed.Name)
	}
	same(t, "changed", names, []string{"copy", "path"})
}

func TestASealedLoginIsNotStoredAndComesBack(t *testing.T) {
	hosts := read(t, write(t, "hosts", "a ansible_host=192.0.2.1 ansible_port=2201 ansible_user=ops "+
		"ansible_private_key_file=/key ansible_ssh_args=-4")).Hosts
	hosts[0].Sealed = []LoginPart{AddressPart, PortPart, UserPart, KeyPart, ArgsPart}
	encoded, err := json.Marshal(hosts.StripSecrets(nil))
	must(t, err)
	var stored Inventory
	must(t, json.Unmarshal(encoded, &stored))
	same(t, "the stored login", stored[0].SSH, sshconn.Config{})
	if stored[0].Address != "" || stored[0].UnsupportedConnection == "" || !stored.HasSecrets() {
		t.Errorf("the stored host could be dialled: %s", encoded)
	}
	recalled, err := stored.WithSecrets(hosts)
	must(t, err)
	reconnected, err := stored.Reconnect(hosts, nil)
	must(t, err)
	for _, again := range []Host{recalled[0], reconnected[0]} {
		same(t, "the login", again.SSH, hosts[0].SSH)
		same(t, "the address and the bar", again.Address+again.UnsupportedConnection, "192.0.2.1")
	}
	must(t, stored.Same(hosts))
}

// That release kept ansible_ssh_timeout and ansible_ssh_pipelining as vars, and could not fill in peer.
func TestHostsThatTheFirstReleaseStoredStillMatchTheirInventory(t *testing.T) {
	var stored Inventory
	must(t, json.Unmarshal(
		[]byte(`[{"name": "a", "address": "a", "groups": ["ungrouped"], "ssh": {"address": "a"}, "imported": true,
		"vars": {"ansible_ssh_timeout": null, "ansible_ssh_pipelining": null, "zone": "east"},
		"withheld": ["ansible_ssh_pipelining", "ansible_ssh_timeout"], "omitted": ["peer"]}]`), &stored))
	const line = `a ansible_ssh_timeout=5 ansible_ssh_pipelining=1 peer="{{ hostvars.a.zone }}" zone=`
	must(t, stored.Same(read(t, write(t, "hosts", line+"east")).Hosts))
	if stored.Same(read(t, write(t, "hosts", line+"west")).Hosts) == nil {
		t.Error("a changed var was not noticed")
	}
}
