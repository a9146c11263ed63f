package inventory

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

func sample(t *testing.T, name string) Inventory {
	t.Helper()
	return read(t, "testdata/ansible/"+name).Hosts
}

func TestRanges(t *testing.T) {
	hosts := sample(t, "ranges/hosts")
	got := members(hosts)
	delete(got, "all")
	same(t, "groups", got, map[string]string{
		"padded":   "web08.example.test web09.example.test web10.example.test web11.example.test",
		"stepped":  "step1 step5 step9 even00 even02 even04 open0 open1",
		"lettered": "db-a db-b db-c xy xA rack1-a rack1-b rack2-a rack2-b",
		"addresses": "192.0.2.9 192.0.2.10 badwolf.example.test 2001:db8::10 2001:db8::1 2001:db8::2 2001:db8::20 " +
			"2001:db8::21 2001:db8::22 ::1",
		"again": "badwolf.example.test loner.example.test web09.example.test web08.example.test",
	})
	for name, port := range map[string]int{
		"badwolf.example.test": 5309,
		"loner.example.test":   0,
		"rack2-b":              2201,
		"2001:db8::10":         0,
		"2001:db8::22":         2023,
	} {
		same(t, name, logins(hosts)[name], sshconn.Config{Address: name, Port: port})
	}
}

func TestValuesHaveAnsiblesTypes(t *testing.T) {
	all := vars(sample(t, "values/hosts"))
	for host, wanted := range map[string][]string{
		"n1": {
			`labels = { region = "infra", zone = "east" }`, `cut = "a"`, `whole = "abc # note"`, "number = 5",
			`spaced = "some words"`, `json = "{\"on\": true}"`,
		},
		"n2": {
			"yes = true", `no = "FALSE"`, `mode = "0644"`, "hex = 31", "half = 0.5", "none = null", `quoted = "5"`,
			"bare = 5", `empty = ""`,
		},
		"n3":     {"pair = [1, 2]", `escaped = "a b"`, `ip = "10.0.0.1"`, `name = "Truest"`},
		"сервер": {`名前 = "東 京"`},
	} {
		for _, want := range wanted {
			if !strings.Contains(all[host], " "+want) {
				t.Errorf("%s lacks %s in %s", host, want, all[host])
			}
		}
	}
	same(t, "YAML", vars(sample(t, "yaml/hosts"))["only"], `{ literal = "{{ not a template }}", `+
		`scalars = [true, "yes", false, "y", false, 420, "089", 31, 1000, "1e3", 1500, 0.5, 90, null, "2024-01-02", `+
		`"5", "10.0.0.1"], text = "one\ntwo\n", twice = 2 }`)
}

func TestPrecedence(t *testing.T) {
	hosts := sample(t, "precedence/hosts")
	same(t, "vars", vars(hosts), map[string]string{
		"web1": `{ all_file = "all-file", child = "web", deep = "eu", group_file = "web-file", ` +
			`host_file = "host-file", later = "second", map = { b = 2 }, own = "host", sibling = "web" }`,
		"web2": `{ all_file = "all-file", child = "web", deep = "eu", group_file = "web-file", later = "second", ` +
			`map = { b = 2 }, own = "host-file", sibling = "web" }`,
		"db1": `{ all_file = "all-file", child = "eu", deep = "eu", group_file = "eu-file", later = "eu-file", ` +
			`map = { a = 1 }, own = "all-file", priority = "urgent", sibling = "db" }`,
	})
	same(t, "a folder", vars(sample(t, "folder")), map[string]string{"web1": `{ from = "second" }`, "db1": "{}"})
}

func TestEachGroupKeepsItsOrderInAJournal(t *testing.T) {
	encoded, err := json.Marshal(sample(t, "precedence/hosts"))
	must(t, err)
	var stored Inventory
	must(t, json.Unmarshal(encoded, &stored))
	got := members(stored)
	same(t, "order", []string{got["all"], got["eu"], got["world"]},
		[]string{"web1 web2 db1", "web2 db1 web1", "web1 web2 db1"})
}

func TestConnectionSettings(t *testing.T) {
	reading := read(t, "testdata/ansible/legacy/hosts")
	common := []string{"-o", "ProxyCommand=ssh -W %h:%p -q ops@bastion.example.test", "-F", "/home/ops/ssh.cfg"}
	same(t, "logins", logins(reading.Hosts), map[string]sshconn.Config{
		"m1": {
			Address:      "192.0.2.11",
			Port:         2211,
			User:         "legacy",
			IdentityFile: "/home/ops/legacy",
			Sudo:         true,
			SudoPassword: "sudo-word",
			Args:         common,
		},
		"m2": {
			Address:      "m2.example.test",
			Port:         2212,
			User:         "legacy",
			IdentityFile: "/home/ops/legacy",
			Password:     "login-word",
			Args:         append(append([]string{"-C", "-o", "StrictHostKeyChecking=no"}, common...), "-4"),
		},
	})
	same(t, "secrets", reading.Secrets, []string{"login-word", "sudo-word"})
	if stored, err := json.Marshal(reading.Hosts); err != nil || strings.Contains(string(stored), "-word") {
		t.Errorf("a password would be stored: %s, %v", stored, err)
	}
}

func TestPasswordsGoOnlyToTheSameLogin(t *testing.T) {
	newer := read(t, write(t, "hosts", "a ansible_password=one\nb ansible_password=two ansible_host=c")).Hosts
	same(t, "logins", logins(read(t, "a,b").Hosts.WithPasswords(newer)), map[string]sshconn.Config{
		"a": {Address: "a", Password: "one"},
		"b": {Address: "b"},
	})
}

func TestAVaultThatCannotBeOpenedIsRefused(t *testing.T) {
	const vault = "$ANSIBLE_VAULT;1.1;AES256\n6162\n"
	_, diags := reader.Read(write(t, "hosts", "a\nb", "group_vars/all/vault.yml", vault))
	if len(diags) != 1 || !strings.Contains(diags.Error(), "vault.yml:1") ||
		!strings.Contains(diags.Error(), "--vault-password-file") {
		t.Errorf("got %v", diags)
	}
	listing := write(t, "hosts.json", `{"_meta": {"hostvars": {"a": {"x": 1}}}, "all": {"children": ["g"]}, "g": `+
		`{"hosts": ["a"]}}`, "group_vars/all/vault.yml", vault)
	same(t, "a listing beside the vault", vars(read(t, listing).Hosts), map[string]string{"a": "{ x = 1 }"})
}

func TestARunKeepsTheVarsThatItUses(t *testing.T) {
	hosts := read(t, write(t, "hosts",
		`a ip=10.0.0.1 private_ip="{{ ip }}" zone=east late="{{ facts.x }}" worse="x{{ late }}"`)).Hosts
	narrow := func(hosts Inventory, playbook string) (Inventory, string) {
		kept, diags := hosts.For(UsesIn([]hcltext.File{{Text: playbook}}))
		if diags.HasErrors() {
			return nil, diags.Error()
		}
		return kept, vars(kept)["a"]
	}
	for playbook, want := range map[string]string{
		`a = "late" # host.vars.late`:            "{}",
		`a = "${host.vars.private_ip}"`:          `{ private_ip = "10.0.0.1" }`,
		`a = h["vars"]["zone"]`:                  `{ zone = "east" }`,
		`a = jsonencode(host.vars)`:              `{ ip = "10.0.0.1", private_ip = "10.0.0.1", zone = "east" }`,
		`a = templatefile("t", { host = host })`: `zone = "east"`,
		`a = try(host.vars.late, "")`:            "hosts:1,0-0: Unusable host var; The playbook uses late",
		`a = lookup(host.vars, "worse", "")`:     "uses worse, which for the host a holds Jinja",
	} {
		if _, got := narrow(hosts, playbook); !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %s", playbook, got, want)
		}
	}
	kept, _ := narrow(hosts, "a = host.vars.ip")
	if _, got := narrow(kept, `a = try(host.vars.zone, "")`); !strings.Contains(got, "Host var not kept") {
		t.Errorf("a playbook that came to use more gave %s", got)
	}
}

func TestAHostWithNoLoginForUsStaysInItsGroups(t *testing.T) {
	hosts := read(t, write(t, "hosts", `[g]
localhost ansible_connection=local
win ansible_connection=winrm ansible_host=192.0.2.5 ansible_port="{{ lookup('env', 'P') }}" ansible_password=hunter2
su ansible_become=1 ansible_become_method=su
app ansible_become=1 ansible_become_user=app
plain ansible_become_user=app ansible_ssh_args="-o PasswordAuthentication=no -o 'ProxyCommand=tunnel --token $TOKEN %h'"`)).Hosts
	same(t, "members", members(hosts)["g"], "localhost win su app plain")
	for i, want := range []string{`via = "local"`, `ansible_connection is "winrm" at `, "only sudo", "only root"} {
		if !strings.Contains(hosts[i].UnsupportedConnection, want) {
			t.Errorf("%s cannot be reached because of %q, want %q", hosts[i].Name, hosts[i].UnsupportedConnection, want)
		}
	}
	same(t, "the rest", []string{
		hosts[1].Address, vars(hosts)["win"], hosts[4].UnsupportedConnection,
	}, []string{"192.0.2.5", "{}", ""})
}
