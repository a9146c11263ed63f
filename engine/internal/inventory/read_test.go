package inventory

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/zclconf/go-cty/cty"
	"golang.org/x/text/encoding/unicode"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

var reader = Reader{Surroundings: ansible.Surroundings{Home: "/home/ops"}}

func read(t *testing.T, source string) Reading {
	t.Helper()
	reading, diags := reader.Read(source)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return reading
}

// write takes names and contents in turn, and returns the path of the first.
func write(t *testing.T, files ...string) string {
	t.Helper()
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(dir, files[i])
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(files[i+1]), 0o600))
	}
	return filepath.Join(dir, files[0])
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

// samples returns each inventory in testdata/ansible: a file named hosts, or else a folder.
func samples(t testing.TB) []string {
	t.Helper()
	all, err := filepath.Glob("testdata/ansible/*")
	if err != nil || len(all) == 0 {
		t.Fatal("there are no samples:", err)
	}
	for i, dir := range all {
		if _, err := os.Stat(filepath.Join(dir, "hosts")); err == nil {
			all[i] = filepath.Join(dir, "hosts")
		}
	}
	return all
}

func members(inv Inventory) map[string]string {
	joined := map[string]string{}
	for group, names := range inv.Members() {
		joined[group] = strings.Join(names, " ")
	}
	return joined
}

func logins(inv Inventory) map[string]sshconn.Config {
	all := map[string]sshconn.Config{}
	for _, host := range inv {
		all[host.Name] = host.SSH
	}
	return all
}

func vars(inv Inventory) map[string]string {
	all := map[string]string{}
	for _, host := range inv {
		all[host.Name] = hcltext.Literal(host.Vars.Value)
	}
	return all
}

func TestFormsAreToldByContent(t *testing.T) {
	for text, want := range map[string]Form{
		"a":                               AnsibleINI,
		"a:22":                            AnsibleINI,
		"fd00:: x=1":                      AnsibleINI,
		`host x="{a: 1}"`:                 AnsibleINI,
		"; note\n[host]\nssh":             AnsibleINI,
		"# note\nall:\n hosts: a":         AnsibleYAML,
		"{all: {hosts: a}}":               AnsibleYAML,
		"nodes:\n hosts: a":               AnsibleYAML,
		`{"_meta": {}, "web": ["a"]}`:     AnsibleJSON,
		"nodes: [{address: a, role: []}]": RKE,
		"# note\nhost \"a\" {}":           Native,
		"/* note */ host a {}":            Native,
	} {
		same(t, text, read(t, write(t, "inventory.txt", text)).Form, want)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().
				String(strings.ReplaceAll(text, "\n", "\r\n"))
			must(t, err)
			return encoded
		}
	}
	for name, change := range map[string]func(string) string{
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"CR":               func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":              func(text string) string { return "\ufeff" + text },
		"no final newline": func(text string) string { return strings.TrimSuffix(text, "\n") },
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		dir := t.TempDir()
		must(t, os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata")))
		sources := append(samples(t), "testdata/cluster.yml")
		var clean []Inventory
		for _, source := range sources {
			clean = append(clean, read(t, filepath.Join(dir, source)).Hosts)
		}
		must(t, filepath.WalkDir(dir, func(path string, entry os.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			content, err := os.ReadFile(path)
			must(t, err)
			return os.WriteFile(path, []byte(change(string(content))), 0o600)
		}))
		for i, source := range sources {
			same(t, source+" with "+name, read(t, filepath.Join(dir, source)).Hosts, clean[i])
		}
	}
}

func TestRKE(t *testing.T) {
	key, err := filepath.Abs("testdata/keys/cp")
	must(t, err)
	hosts := read(t, "testdata/cluster.yml").Hosts
	jump := &sshconn.Config{Address: "192.0.2.1", Port: 2200, User: "gate", IdentityFile: "/home/ops/.ssh/cluster"}
	same(t, "logins", logins(hosts), map[string]sshconn.Config{
		"cp-1":       {Address: "192.0.2.11", Port: 2222, User: "ops", IdentityFile: key, Sudo: true, Jump: jump},
		"192.0.2.21": {Address: "192.0.2.21", User: "root", IdentityFile: "/home/ops/.ssh/cluster", Jump: jump},
	})
	same(t, "groups", members(hosts), map[string]string{
		"all":           "cp-1 192.0.2.21",
		"control_plane": "cp-1",
		"etcd":          "cp-1",
		"nodes":         "192.0.2.21",
	})
	same(t, "vars", vars(hosts), map[string]string{"cp-1": `{ private_ip = "10.0.0.11" }`, "192.0.2.21": "{}"})

	const node = "ssh_key_path: /k\nssh_cert_path: /c\nnodes: [{address: a, user: root, role: [etcd]}]"
	same(t, "a certificate", read(t, write(t, "c", node)).Hosts[0].SSH.Args, []string{"-o", `CertificateFile="/c"`})
	same(t, "the agent", read(t, write(t, "c", "ssh_agent_auth: true\n"+node)).Hosts[0].SSH,
		sshconn.Config{Address: "a", User: "root"})
}

func TestListOfHosts(t *testing.T) {
	hosts := read(t, "b, ops@a:2201,a:2202,me@corp@[fd00::1]:22,fd00::2,[fd00::3],w[1:2],").Hosts
	same(t, "order", members(hosts), map[string]string{"all": "b a:2201 a:2202 fd00::1 fd00::2 fd00::3 w1 w2"})
	same(t, "a user and a port", hosts[1].SSH, sshconn.Config{Address: "a", User: "ops", Port: 2201})
	same(t, "IPv6", hosts[3].SSH, sshconn.Config{Address: "fd00::1", User: "me@corp", Port: 22})
	same(t, "one host", read(t, "ops@a").Hosts[0].SSH, sshconn.Config{Address: "a", User: "ops"})
	for list, want := range map[string]string{
		"a":             "put a comma after it",
		",":             "Empty inventory",
		"a,a":           "twice",
		"a:ssh,":        "USER@HOST:PORT",
		"a:0,":          "1 to 65535",
		"ops:hunter2@a": "no password", "-oX,": "USER@HOST", "read.go,a": "takes only one", "local,": "the controller",
	} {
		_, diags := reader.Read(list)
		if !strings.Contains(diags.Error(), want) ||
			strings.Contains(diags.Error(), "hunter2") {
			t.Errorf("%q gave %v, want %q", list, diags, want)
		}
	}
}

func TestTerraformOutputMapsToHosts(t *testing.T) {
	reading := read(t, write(t, "inventory.hcl", `
locals {
  cluster = local.out.cluster.value
  out     = jsondecode(file("out.json"))
}
ssh {
  args = ["-F", "~/ssh_config", "-J", local.cluster.bastion]
}
host "masters" {
  for_each = local.out.masters.value
  address  = each.value.public_ip
  port     = try(each.value.port, null)
  groups   = ["etcd"]
  vars     = tomap({ private_ip = each.value.private_ip })
}
host "worker" {
  for_each = range(length(local.cluster.public))
  address  = local.cluster.public[each.value]
  vars     = { join = local.out.token.value, zones = toset(["a"]) }
}
host "spares" {
  for_each = ["z", "y"]
  name     = "spare-${each.key}"
}`, "out.json", `{
  "masters": {"sensitive": false, "value": {"m2": {"public_ip": "192.0.2.2", "private_ip": "10.0.0.2"}, "m1": {"public_ip": "192.0.2.1", "private_ip": "10.0.0.1", "port": 2201}}},
  "cluster": {"sensitive": false, "deprecated": "soon", "value": {"public": ["192.0.2.9"], "bastion": "gate"}},
  "token": {"sensitive": true, "value": "hunter2"}
}`))
	hosts := reading.Hosts
	args := []string{"-F", "/home/ops/ssh_config", "-J", "gate"}
	same(t, "groups", members(hosts), map[string]string{"all": "m1 m2 worker-0 spare-z spare-y", "etcd": "m1 m2"})
	same(t, "m1", hosts[0].SSH, sshconn.Config{Address: "192.0.2.1", Port: 2201, Args: args})
	same(t, "m2", hosts[1].SSH, sshconn.Config{Address: "192.0.2.2", Args: args})
	same(t, "vars", vars(hosts)["m2"], `{ private_ip = "10.0.0.2" }`)
	same(t, "the type of a set", hosts[2].Vars.GetAttr("zones").Type(), cty.Tuple([]cty.Type{cty.String}))
	same(t, "secrets", [][]string{reading.Secrets, hosts[2].Withheld}, [][]string{{"hunter2"}, {"join"}})
}

func TestWhatTerraformCallsSensitiveNamesNoHost(t *testing.T) {
	const out = `{"ips": {"sensitive": true, "type": ["list", "string"], "value": ["192.0.2.1"]}}`
	inventory := func(forEach string) string {
		return write(t, "i.hcl", "locals { out = jsondecode(file(\"out.json\")) }\nhost a { for_each = "+forEach+" }",
			"out.json", out)
	}
	for forEach, want := range map[string]string{
		"local.out.ips.value": "nonsensitive()",
		"local.out.ips":       "Add .value",
	} {
		if _, diags := reader.Read(inventory(forEach)); !strings.Contains(diags.Error(), want) {
			t.Errorf("%s gave %v, want %q", forEach, diags, want)
		}
	}
	same(t, "hosts", read(t, inventory("nonsensitive(local.out.ips.value)")).Hosts.Names(), []string{"192.0.2.1"})
}

// Journals and saved plans hold this JSON, and a plan's digest depends on it.
func TestAPlainHostIsStoredWithNoMoreThanItNeeds(t *testing.T) {
	stored, err := json.Marshal(read(t,
		write(t, "i.hcl", "host \"a\" {\ngroups = [\"z\", \"g\"]\nvars = { n = [1] }\nssh { sudo = true }\n}")).Hosts)
	must(t, err)
	same(t, "JSON", string(stored),
		`[{"name":"a","address":"a","groups":["z","g"],"vars":{"n":[1]},"ssh":{"address":"a","sudo":true}}]`)
}

func TestRegroup(t *testing.T) {
	hosts := read(t, write(t, "hosts", "[etcd]\na\nb\n[masters]\nc\nb\n[workers]\nd\nb")).Hosts
	mapped, err := hosts.Regroup(map[string][]string{
		"etcd":    {"masters"},
		"masters": {"etcd"},
		"nodes":   {"workers", "masters"},
	})
	must(t, err)
	same(t, "mapped", members(mapped), map[string]string{
		"all":     "a b c d",
		"etcd":    "c b",
		"masters": "a b",
		"workers": "d b",
		"nodes":   "d b c",
	})
	same(t, "the original", members(hosts)["masters"], "c b")
	for want, mapping := range map[string]map[string][]string{
		`Did you mean "masters"`: {"etcd": {"master"}},
		"cannot be changed":      {"all": {"etcd"}},
	} {
		if _, err := hosts.Regroup(mapping); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%v gave %v, want %q", mapping, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	var nested, aliases strings.Builder
	aliases.WriteString("a0: &a0 [x, x]\n")
	for i := range 101 {
		fmt.Fprintf(&nested, "[g%d:children]\ng%d\n", i, i+1)
		fmt.Fprintf(&aliases, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 0, "Empty inventory"},
		{"---\n", 0, "Empty inventory"},
		{"ssh {}", 0, "Empty inventory"},
		{"#!/usr/bin/env python3\n", 1, "chmod +x"},
		{"$ANSIBLE_VAULT;1.1;AES256\n6162\n", 1, "Vaulted inventory"},
		{`{"ips": {"sensitive": false, "value": "hunter2"}}`, 1, "jsondecode"},
		{"a\x00\n\x00", 0, "UTF-16"},
		{"# caf\xe9\na\nb x=caf\xe9", 3, "not UTF-8"},
		{"all:\n  vars: {x: caf\xe9}", 2, "not UTF-8"},
		{"{\"all\":\n{\"vars\": {\"x\": \"caf\xe9\"}}}", 2, "not UTF-8"},

		{"a\nb ansible_password=my hunter2", 2, "Word 3"},
		{"a ansible_password='hunter2", 1, "quote is not closed"},
		{"[all]\nansible_password=hunter2", 2, "[GROUP:vars]"},
		{"[all:vars]\nhunter2", 2, "NAME=VALUE"},
		{"[a:children]\nansible_password=hunter2", 2, "name of one group"},
		{"[a b]", 1, "no spaces"},
		{"[a:var]", 1, `Did you mean "vars"`},
		{"[web]\na\n[wbe:vars]\nx=1", 3, `Did you mean "web"`},
		{"[a:children]\nb", 2, "no section [b]"},
		{"[a:children]\nb\n[b:children]\na", 1, "Circular groups"},
		{"[a:children]\nall", 1, "Circular groups"},
		{nested.String() + "[g101]\na", 200, "nested too deeply"},
		{"[a]\n[a:vars]\nansible_group_priority=high", 3, "whole number"},
		{"a[1:9:0]", 1, "step of 1"},
		{"a[9:1]", 1, "ends before"},
		{"a[01:100]", 1, "same length"},
		{"a[1-3]", 1, "write a range"},
		{"a[1:999999999]", 1, "100000 hosts"},
		{"a[1:999]-[1:999]-[1:999]", 1, "100000 hosts"},
		{"a:70000", 1, "1 to 65535"},
		{"root@a", 1, "Invalid host name"},

		{"a ansible_host=ops@b", 1, "ansible_user"},
		{"a\n[all:vars]\nansible_user=ops  # note", 3, "a line of its own"},
		{"nodes:\u00a0\n- address: a", 2, "Line 1 of "},
		{"a ansible_port=ssh", 1, "1 to 65535"},
		{"a ansible_password=1.5", 1, "in quotes"},
		{"a\n[all:vars]\nansible_become=yes # note", 3, "true or false"},
		{"a\nb\n[all:vars]\nansible_user={{ lookup('dig', 'hunter2') }}", 4, "ansible_user of the host a holds Jinja"},
		{"a ansible_host={{ip}}", 1, "needs ip"},
		{"a ansible_host={{b}} b={{ansible_host}}", 1, "refers to itself"},
		{"a ansible_ssh_args=\"-o 'x\"", 1, "Fix its quoting"},
		{"a ansible_ssh_args=\"-o 'ProxyCommand=sshpass -p hunter2 ssh b'\"", 1, "Password in SSH arguments"},
		{"a ansible_ssh_args=\"-o 'ProxyCommand=tunnel --service-token hunter2 %h'\"", 1, "Password in SSH arguments"},
		{
			"a ansible_ssh_args=\"-o 'ProxyCommand=connect http://ops:hunter2@proxy %h'\"", 1,
			"Password in SSH arguments",
		},
		{"host a {\nssh { args = [\"-oProxyCommand=env SSHPASS=hunter2 sshpass -e ssh b\"] }\n}", 0, "args on line 2"},
		{"all:\n hosts:\n  a:\n   ansible_password: !vault x", 4, "damaged"},
		{
			`{"_meta": {"hostvars": {"a": {"ansible_user": {"__ansible_vault": "x"}}}}, "g": ["a"]}`, 1,
			"Vaulted connection setting",
		},

		{"all:\n\thosts:\n", 2, "indented with a tab"},
		{"all:\n  hosts:\n  - a\n", 2, "no dash"},
		{"all:\n  host:\n    a:\n", 2, `Did you mean "hosts"`},
		{"all:\n  hosts:\n    a: hunter2\n", 3, "NAME: VALUE"},
		{"all:\n  vars:\n    a: {{ b }}\n", 3, "quotes"},
		{"all:\n  vars:\n    a: *hunter2\n", 0, "quotes"},
		{"all:\n  vars:\n    a: !hunter2\n", 3, "quotes"},
		{"all:\n---\nall:\n", 2, "Several YAML documents"},
		{"- hosts: all\n", 1, "Not an inventory"},
		{"kind: Pod\n", 1, "right file"},
		{"a: &a [*a]", 1, "its own anchor"},
		{aliases.String(), 22, "too large"},
		{"{\n\"all\": {\n\"hosts\": [", 3, "cut short"},
		{`{"_meta": {}, "g": {"hosts": "a"}}`, 1, "lists of names"},

		{"nodes:\n- role: [etcd]", 2, "an address"},
		{"nodes:\n- address: ${ip}\n  role: []", 2, "template"},
		{"nodes:\n- address: a\n  role: [control-plane]", 3, `Did you mean "controlplane"`},
		{"nodes:\n- address: a\n  role: []\n  ssh_key: hunter2", 4, "ssh_key_path"},
		{"nodes:\n- {address: a, role: []}\n- {address: A, role: []}", 3, "hostname_override"},
	} {
		path := write(t, "hosts", c.text)
		reading, diags := reader.Read(path)
		if len(diags) != 1 || reading.Hosts != nil || !strings.Contains(diags.Error(), c.want) ||
			strings.Contains(diags.Error(), "hunter2") ||
			diags[0].Subject.Filename != path || diags[0].Subject.Start.Line != c.line {
			t.Errorf("%.80q gave %v, want one error on line %d with %q", c.text, diags, c.line, c.want)
		}
	}
}
