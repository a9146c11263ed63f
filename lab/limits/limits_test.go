// Package limits has the built program meet input beyond each of its limits, with little memory.
package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

// A limit on data counts what Go has mapped to use, and not what it has only reserved. It has room for
// garbage that the collector is late for.
const capped = `ulimit -d 786432 && exec "$@"`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func output(expression string) string { return "output \"x\" {\n  value = " + expression + "\n}\n" }

// modules returns playbooks of which each uses the next, as often as given.
func modules(depth, times int) map[string]string {
	files := map[string]string{fmt.Sprintf("%d.hcl", depth): ""}
	for i := range depth {
		for j := range times {
			files[fmt.Sprintf("%d.hcl", i)] += fmt.Sprintf("module \"m%d\" {\n  source = \"./%d.hcl\"\n}\n", j, i+1)
		}
	}
	files["p.hcl"] = files["0.hcl"]
	return files
}

func TestLimits(t *testing.T) {
	migrate, err := binaries.Migrate()
	must(t, err)
	fake, err := binaries.Lab("lab-fake")
	must(t, err)
	l, err := loopback.Start(loopback.Config{Dir: t.TempDir(), Hosts: 10, Fake: fake})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })

	type files = map[string]string
	expect := func(t *testing.T, given files, command string, status int, want string) {
		for name, content := range given {
			must(t, os.WriteFile(filepath.Join(l.Dir, name), []byte(content), 0o644))
		}
		cmd := l.Command(t.Context(), "sh",
			append([]string{"-c", capped, "sh", migrate}, strings.Fields(command)...)...)
		said, _ := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(said), want) || len(said) > 8<<10 {
			t.Errorf("want exit status %d and a short answer with %q, got %v and %d bytes:\n%.2000s", status, want,
				cmd.ProcessState, len(said), said)
		}
	}
	playbook := func(text string) files { return files{"p.hcl": text} }
	editing := func(kind, content string) files {
		return files{
			"n1/f":  content,
			"p.hcl": "step \"" + kind + "\" \"x\" {\n  via = \"n1\"\n  path = \"f\"\n  set = { z = 1 }\n}\n",
		}
	}
	aliases := "a0: &a0 [x, x]\n"
	for i := range 60 {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	groups := "[g0]\nweb\n"
	for i := range 1000 {
		groups += fmt.Sprintf("[g%d:children]\ng%d\n", i+1, i)
	}
	const plan, many = "plan p.hcl -i inventory.hcl", 100_000
	for name, c := range map[string]struct {
		files         files
		command, want string
	}{
		"an endless playbook":  {nil, "validate /dev/zero", "limit of 64 MiB"},
		"an endless inventory": {nil, "inventory -i /dev/zero", "limit of 64 MiB"},
		"endless, to apply":    {nil, "apply /dev/zero -i inventory.hcl", "limit of 64 MiB"},
		"endless, to format":   {nil, "fmt /dev/zero", "limit of 64 MiB"},
		"a variable": {
			playbook("variable \"v\" {\n  type = list(any)\n}\n"),
			"validate p.hcl --var v=" + strings.Repeat("[", many), "500 brackets",
		},
		"Ansible's variables": {
			files{"hosts": "a[1:9000]\n[all:vars]\nv=" + strings.Repeat("x", many)},
			"inventory -i hosts",
			"5000000 values",
		},
		"groups in groups":  {files{"hosts": groups}, "inventory -i hosts", "nested too deeply"},
		"an endless file()": {playbook(output(`file("/dev/zero")`)), "validate p.hcl", "limit of 64 MiB"},
		"a large playbook": {
			playbook(output("[" + strings.Repeat("1,", 3<<20) + "]")), "validate p.hcl", "limit is 4 MiB",
		},
		"brackets": {playbook(output(strings.Repeat("[", many))), "validate p.hcl", "500 brackets"},
		"operators": {
			playbook(output(strings.Repeat("!", many) + "true")), "validate p.hcl", "5000 operators",
		},
		"conditions": {
			playbook(output(strings.Repeat("max(1, 2) ? 1 : ", many/10) + "1")), "validate p.hcl", "5000 operators",
		},
		"a template": {
			files{"t": strings.Repeat("%{if true}", many/10), "p.hcl": output(`templatefile("t", {})`)},
			"validate p.hcl",
			"5000 operators",
		},
		"a var file": {
			files{"v": `{"a": ` + strings.Repeat("[", many), "p.hcl": ""},
			"validate p.hcl --var-file v",
			"500 brackets",
		},
		"deep modules":        {modules(40, 1), "validate p.hcl", "at most 32 deep"},
		"modules that double": {modules(30, 2), "validate p.hcl", "1000 in all"},
		"a range of hosts":    {files{"hosts": "web[1:999999999999]\n"}, "inventory -i hosts", "100000"},
		"a file to edit":      {editing("env", strings.Repeat("A=1\n", 3<<20)), plan, "limit of 8 MiB"},
		"a file to read":      {editing("env", strings.Repeat("A=1\n", 17<<20)), plan, "limit of 64 MiB"},
		"deep YAML":           {editing("yaml", "a: "+strings.Repeat("[", many)), plan, "depth"},
		"YAML that doubles": {
			files{"v.yml": aliases, "p.hcl": output(`yamldecode(file("v.yml"))`)},
			"validate p.hcl",
			"alias",
		},
		"deep JSON to decode": {
			files{"v": strings.Repeat(`{"a":`, many), "p.hcl": output(`jsondecode(file("v"))`)},
			"validate p.hcl",
			"500 levels",
		},
		"deep YAML to decode": {
			files{"v": strings.Repeat("[", many), "p.hcl": output(`yamldecode(file("v"))`)},
			"validate p.hcl",
			"500 levels",
		},
		"hosts that double": {
			files{"hosts.yml": "all:\n hosts: {a: }\n vars:\n  " + strings.ReplaceAll(aliases, "\n", "\n  ")},
			"inventory -i hosts.yml",
			"alias",
		},
		"endless output": {
			playbook("step \"command\" \"x\" {\n  hosts = group.app\n  done_when = \"yes\"\n  run = \"true\"\n" +
				"  undo = \"true\"\n}\n"), plan, "send it to a file",
		},
		"endless data": {
			playbook("data \"command\" \"x\" {\n  via = \"n1\"\n  run = \"yes\"\n}\n"), plan, "send it to a file",
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, c.files, c.command, 1, c.want)
		})
	}
	t.Run("an edit expands no alias", func(t *testing.T) { expect(t, editing("yaml", aliases), plan, 0, "+ z: 1") })
}
