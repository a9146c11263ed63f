package inventory

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

func parse(text string) (Inventory, hcl.Diagnostics) {
	reading, diags := parseNative(hcltext.NewFile("inventory.hcl", []byte(text)), paths{"/site", "/home/ops"}, Reader{})
	return reading.Hosts, diags
}

func mustParse(t *testing.T, text string) Inventory {
	t.Helper()
	hosts, diags := parse(text)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	return hosts
}

const site = `
host "a" {
  address = "[fd00::1]"
  port    = 2200
  groups  = ["app", "db", "app"]
  vars    = { zone = "x", weight = 1.5, tags = ["t", 1], none = null, nested = { on = true } }
  ssh {
    identity_file = "keys/a"
    sudo          = false
  }
}
host "bastion.test" {
  groups = ["app"]
}
ssh {
  user             = "ops"
  port             = 2222
  identity_file    = "~/.ssh/ops"
  known_hosts_file = "/etc/known"
  sudo             = true
  jump             = "bastion.test"
}
`

func TestSettings(t *testing.T) {
	bastion := sshconn.Config{
		Address:        "bastion.test",
		Port:           2222,
		User:           "ops",
		IdentityFile:   "/home/ops/.ssh/ops",
		KnownHostsFile: "/etc/known",
		Sudo:           true,
	}
	jump := bastion
	jump.Sudo = false
	a := sshconn.Config{
		Address:        "fd00::1",
		Port:           2200,
		User:           "ops",
		IdentityFile:   "/site/keys/a",
		KnownHostsFile: "/etc/known",
		Jump:           &jump,
	}
	hosts := mustParse(t, site)
	for i, want := range []sshconn.Config{a, bastion} {
		if !reflect.DeepEqual(hosts[i].SSH, want) {
			t.Errorf("%s has %+v, want %+v", hosts[i].Name, hosts[i].SSH, want)
		}
	}
}

func TestGroupsKeepTheOrderWritten(t *testing.T) {
	_, groups := mustParse(t, site).Values(nil)
	got := map[string][]string{}
	for name, group := range groups {
		for _, host := range group.Elements() {
			got[name] = append(got[name], host.GetAttr("name").AsString())
		}
	}
	want := map[string][]string{
		"all": {"a", "bastion.test"},
		"app": {"a", "bastion.test"},
		"db":  {"a"},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestJournalledHostsAreTheSame(t *testing.T) {
	hosts := mustParse(t, site)
	encoded, err := json.Marshal(hosts)
	var decoded Inventory
	if err == nil {
		err = json.Unmarshal(encoded, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	want, _ := hosts.Values(nil)
	got, _ := decoded.Values(nil)
	if !cty.ObjectVal(got).RawEquals(cty.ObjectVal(want)) || !reflect.DeepEqual(decoded[0].SSH, hosts[0].SSH) {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestReconnectChangesOnlyTheWayIn(t *testing.T) {
	old := mustParse(t, `host "a" { address = "192.0.2.1" }`)
	got, err := old.Reconnect(mustParse(t, `host "b" {}`+"\n"+`host "a" { address = "192.0.2.2" }`), nil)
	if err != nil || len(got) != 1 || got[0].Address != "192.0.2.1" || got[0].SSH.Address != "192.0.2.2" {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := old.Reconnect(mustParse(t, `host "b" {}`), []string{"a"}); err == nil ||
		!strings.Contains(err.Error(), `no host "a"`) {
		t.Errorf("an inventory without the host gave %v", err)
	}
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		`hots "a" {}`:                        `Did you mean "host"`,
		"host \"a\" {}\nhost \"a\" {}":       "already a host",
		`host "local" {}`:                    "means the controller",
		`host "a b" {}`:                      "Invalid host name",
		`host "a:22" {}`:                     "port goes in port",
		`host "a" { address = "" }`:          "Invalid address",
		`host "a" { address = "b:22" }`:      "port goes in port",
		`host "a" { address = "[::1]:22" }`:  "port goes in port",
		`host "a" { address = "ops@b" }`:     "Invalid address",
		`host "a" { address = "b\r" }`:       "Invalid address",
		`host "a" { address = b }`:           "in quotes",
		`host "a" { port = 65536 }`:          "Invalid port",
		`host "a" { port = "ssh" }`:          "number",
		`host "a" { groups = "app" }`:        "list",
		`host "a" { vars = ["a"] }`:          "Invalid vars",
		`host "a" { vars = { a = b } }`:      "in quotes",
		"ssh {}\nssh {}\nhost \"a\" {}":      "Duplicate ssh block",
		"ssh { usr = \"a\" }\nhost \"a\" {}": `Did you mean "user"`,

		`host "a" { address = "-oProxyCommand" }`:  "Invalid address",
		`host "a" { address = each.key }`:          "in a host with for_each",
		`host "a" { address = sensitive("b") }`:    "Sensitive address",
		`host "a" { for_each = 3 }`:                "Invalid for_each",
		`host "a" { for_each = ["b", "b"] }`:       `already a host named "b"`,
		`host "a" { for_each = { "b c" = 1 } }`:    `each.key is "b c"`,
		`host "a" { for_each = file("out.json") }`: "/site/out.json",
		`host "a" { for_each = local.b }`:          "Unknown local",
		`locals { a = [local.a] }`:                 "Circular locals",
		`ssh { args = "-J b" }`:                    "list",

		"ssh { jump = \"bastoin\" }\nhost \"bastion\" {}":                            `Did you mean "bastion"`,
		"ssh { jump = \"a\" }\nhost \"b\" {}\nhost \"a\" {\nssh { jump = \"b\" }\n}": "Circular jump",
	} {
		_, diags := parse(text)
		if !diags.HasErrors() || !strings.Contains(diags[0].Error(), want) ||
			diags[0].Subject.Filename != "inventory.hcl" {
			t.Errorf("%q gave %v, want an error with %q", text, diags, want)
		}
	}
}
