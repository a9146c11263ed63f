package limits

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/migrate/migrate/lab/internal/binaries"
)

const (
	tooManyValues = "limit of 1000000 values"
	tooManySteps  = "limit of 20000000 steps"
	tooManyDigits = "limit of 1000 digits"

	nestedFor = `[for a in range(1000) : [for b in range(1000) : [for c in range(1000) : 1]]]`
	// idleFor makes nothing, and so only takes time.
	idleFor = `[for a in local.k : a if length([for b in local.k : b if length([for c in local.k : ` +
		`c if false]) > 0]) > 0]`
	// samples gives the expressions a list of 1,000 numbers, a text of a megabyte, and one of a million lines.
	samples = "locals {\n  k = range(1000)\n  text = format(\"%01000000d\", 0)\n  lines = replace(local.text, \"0\", " +
		"\"\\n\")\n}\n"
)

var buildMigrate = sync.OnceValues(binaries.Migrate)

// inFolder returns the program as a command with little memory, in a new folder with the files.
func inFolder(t *testing.T, files map[string]string, args ...string) *exec.Cmd {
	migrate, err := buildMigrate()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", capped, "sh", migrate}, args...)...)
	cmd.Dir = t.TempDir()
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(cmd.Dir, name), []byte(content), 0o644))
	}
	return cmd
}

func expectAnswer(t *testing.T, cmd *exec.Cmd, status int, want string) {
	t.Helper()
	said, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(said), want) || len(said) > 8<<10 {
		t.Errorf("want exit status %d and a short answer with %q, got %v and %d bytes:\n%.2000s", status, want,
			cmd.ProcessState, len(said), said)
	}
}

// chain returns locals of which each is made of the one before, for which PREV stands, and an output of the last.
func chain(first, next string, length int) string {
	text := "locals {\n  l0 = " + first + "\n"
	for i := range length {
		text += fmt.Sprintf("  l%d = %s\n", i+1, strings.ReplaceAll(next, "PREV", fmt.Sprint("local.l", i)))
	}
	return text + "}\n" + output(fmt.Sprint("local.l", length))
}

// writtenOut returns nested loops that call no function.
func writtenOut() string {
	list := "[" + strings.Repeat("0,", 200) + "]"
	return strings.Repeat("[for x in "+list+" : ", 5) + "x" + strings.Repeat("]", 5)
}

func TestExpressions(t *testing.T) {
	for name, c := range map[string]struct{ expression, want string }{
		"setproduct":             {`setproduct(range(1000), range(1000), range(1000))`, tooManyValues},
		"setproduct, expanded":   {`setproduct([for i in local.k : [1, 2]]...)`, tooManyValues},
		"setproduct of sets":     {`setproduct(toset(range(400)), range(400))`, tooManyValues},
		"nested for":             {nestedFor, tooManyValues},
		"nested for, of maps":    {`[for a in local.k : [for b in local.k : { a = { b = b } }]]`, tooManyValues},
		"for that makes nothing": {idleFor, tooManySteps},
		"template for": {
			`"%{for a in local.k}%{for b in local.k}%{for c in local.k}x%{endfor}%{endfor}%{endfor}"`, "limit of",
		},
		"template of long text": {`"%{for a in local.k}${local.text}%{endfor}"`, tooManyValues},
		"splat":                 {`local.k[*][length(local.k[*][length(local.k[*][0])])]`, tooManySteps},
		"behind try":            {`try(` + nestedFor + `, 1)`, tooManyValues},
		"behind can":            {`can(indent(99999999999, "\n"))`, tooManyValues},
		"try within try":        {strings.Repeat("try(", 60) + "1" + strings.Repeat(")", 60), tooManySteps},
		"indent":                {`indent(99999999999, "a\nb")`, tooManyValues},
		"indent of many lines":  {`indent(1000, local.lines)`, tooManyValues},
		"a width":               {`format("%99999999999s", "a")`, tooManyValues},
		"a repeated argument":   {`format(join("", [for i in local.k : "%[1]s"]), local.text)`, tooManyValues},
		"formatlist":            {`formatlist("%s%s", local.k, local.text)`, tooManyValues},
		"join":                  {`join(local.text, local.k)`, tooManyValues},
		"split":                 {`split("", indent(50, local.lines))`, tooManyValues},
		"replace":               {`replace(local.text, "", local.text)`, tooManyValues},
		"replace by pattern":    {`replace(local.text, "/.+/", join("", [for i in local.k : "$0"]))`, tooManyValues},
		"a large pattern":       {`regex("(0?){1000}(0?){1000}1", local.text)`, tooManySteps},
		"searches that overlap": {`regexall("0*1|0", local.text)`, tooManySteps},
		"escapes": {
			`jsonencode(replace(local.text, "0", "<<<<<<<<<<<<<<<<<<<<<<<<<<<<<<"))`, tooManyValues,
		},
		"jsondecode":           {`jsondecode("[${replace(local.text, "0", "0,0,0,0,")}0]")`, tooManyValues},
		"a common type":        {`tolist(flatten([for a in range(100) : [local.k, "a"]]))`, "limit of"},
		"a conditional's type": {`true ? flatten([for a in range(200) : local.k]) : []`, tooManySteps},
		"fractions": {
			`[for a in local.k : [for b in local.k : 1 if "x${b / 3 + 1e-900}" == ""]]`, tooManySteps,
		},
		"numbers that hash alike": {
			`toset(flatten([for a in range(20) : [for b in local.k : 1e15 + a * 1000 + b]]))`, tooManySteps,
		},
		"a huge number":          {`"${1e600000000}x"`, tooManyDigits},
		"a tiny number":          {`1e-600000000`, tooManyDigits},
		"a huge number as text":  {`"1e600000000" % 7`, tooManyDigits},
		"a huge key":             {`{ a = 1 }[1e600000000]`, tooManyDigits},
		"a huge index":           {`local.k[lower("1e600000000")]`, tooManyDigits},
		"a huge number, written": {`format("%d", "1e600000000")`, tooManyDigits},
		"a huge number, summed":  {`sum(["1e600000000", 1])`, tooManyDigits},
		"a huge number, decoded": {`jsondecode("[1e600000000]")`, tooManyDigits},
		"a long number":          {`parseint(replace(local.text, "0", "99999999"), 10)`, tooManyDigits},
		"a long literal":         {strings.Repeat("9", 3<<20), "2000 characters"},
		"a long range":           {`range(1e18)`, "1024"},
	} {
		t.Run(name, func(t *testing.T) {
			expectAnswer(t,
				inFolder(t, map[string]string{"p.hcl": samples + output(c.expression)}, "validate", "p.hcl"), 1, c.want)
		})
	}
}

func TestDoubling(t *testing.T) {
	for name, c := range map[string]struct{ playbook, want string }{
		"text":     {chain(`"xx"`, `"${PREV}${PREV}"`, 60), tooManyValues},
		"lists":    {chain(`[1]`, `[PREV, PREV]`, 60), tooManyValues},
		"concat":   {chain(`[1]`, `concat(PREV, PREV)`, 60), tooManyValues},
		"types":    {chain(`[1]`, `true ? null : [PREV, PREV]`, 60), "limit of"},
		"numbers":  {chain(`10`, `PREV * PREV`, 28), tooManyDigits},
		"escapes":  {chain(`"\""`, `jsonencode(PREV)`, 60), tooManyValues},
		"depth":    {chain(`1`, `[[[[[[[[[[PREV]]]]]]]]]]`, 200), "limit of 1000 lists"},
		"copies":   {chain(`format("%020000000s", "")`, `"x${PREV}"`, 100), tooManyValues},
		"a chain":  {chain(`1`, `PREV`, 50_000), "limit of 1000 locals"},
		"mistakes": {chain(`1 + "a"`, `[PREV, PREV]`, 60), "Invalid operand"},
	} {
		t.Run(name, func(t *testing.T) {
			expectAnswer(t, inFolder(t, map[string]string{"p.hcl": c.playbook}, "validate", "p.hcl"), 1, c.want)
		})
	}
	t.Run("modules", func(t *testing.T) {
		playbook := "module \"m0\" {\n  source = \"./m.hcl\"\n  in = 1\n}\n"
		for i := range 60 {
			playbook += fmt.Sprintf("module \"m%d\" {\n  source = \"./m.hcl\"\n"+
				"  in = [module.m%d.x, module.m%[2]d.x]\n}\n", i+1, i)
		}
		files := map[string]string{"p.hcl": playbook, "m.hcl": "variable \"in\" {}\n" + output("var.in")}
		expectAnswer(t, inFolder(t, files, "validate", "p.hcl"), 1, "limit of")
	})
}

func TestEveryPlaceOfAnExpression(t *testing.T) {
	type files = map[string]string
	variable := func(body string) string { return "variable \"v\" {\n  " + body + "\n}\n" }
	step := func(body string) string {
		return samples + "step \"file\" \"f\" {\n  via = \"local\"\n  path = \"f\"\n  " + body + "\n}\n"
	}
	host := func(body string) string { return samples + "host \"a\" {\n  " + body + "\n}\n" }
	loops := writtenOut()
	for name, c := range map[string]struct {
		files files
		args  []string
		want  string
	}{
		"a template file": {
			files{"t": "${" + nestedFor + "}", "p.hcl": output(`try(templatefile("t", {}), "")`)},
			nil,
			tooManyValues,
		},
		"a default": {files{"p.hcl": variable("default = " + nestedFor)}, nil, tooManyValues},
		"a type": {
			files{"p.hcl": variable("type = object({ a = optional(any, " + loops + ") })")},
			nil,
			tooManyValues,
		},
		"a description": {files{"p.hcl": variable("description = " + loops)}, nil, tooManyValues},
		"a var file": {
			files{"p.hcl": variable(""), "v": "v = " + loops},
			[]string{"--var-file", "v"},
			tooManyValues,
		},
		"a JSON var file": {
			files{"p.hcl": variable(""), "v": `{"v": 1e600000000}`},
			[]string{"--var-file", "v"},
			tooManyDigits,
		},
		"--var": {
			files{"p.hcl": variable("type = list(any)")},
			[]string{"--var", "v=" + loops},
			tooManyValues,
		},
		"--var, a number": {
			files{"p.hcl": variable("type = number")},
			[]string{"--var", "v=1e600000000"},
			tooManyDigits,
		},
		"an inventory": {
			files{"p.hcl": "", "i": host("vars = { a = " + nestedFor + " }")},
			[]string{"-i", "i"},
			tooManyValues,
		},
		"copies for hosts": {
			files{
				"p.hcl": "",
				"i":     host("for_each = local.k\n  vars = { a = [for i in range(100) : local.k] }"),
			}, []string{"-i", "i"}, " values",
		},
		"for_each": {
			files{
				"p.hcl": step("content = \"\"\n  for_each = split(\"\", substr(local.text, 0, 200000))"),
			}, nil, "limit of 100000 keys",
		},
		"beside a secret": {
			files{
				"p.hcl": "locals {\n  s = sensitive(\"secret\")\n}\n" + output(`[local.s, indent(99999999999, "\n")]`),
			}, nil, tooManyValues,
		},
	} {
		t.Run(name, func(t *testing.T) {
			expectAnswer(t, inFolder(t, c.files, append([]string{"validate", "p.hcl"}, c.args...)...), 1, c.want)
		})
	}
	t.Run("copies for keys", func(t *testing.T) {
		playbook := step("content = local.text\n  for_each = formatlist(\"%d\", local.k)")
		expectAnswer(t, inFolder(t, files{"p.hcl": playbook}, "plan", "p.hcl", "-i", "127.0.0.1,"), 1, tooManyValues)
	})
}

// The expression first reads a named pipe, which is held open until the program has taken the signal.
func TestASignalEndsAnEvaluation(t *testing.T) {
	cmd := inFolder(t, map[string]string{"p.hcl": samples + output(`[file("pipe"), `+idleFor+`]`)}, "validate", "p.hcl")
	pipe := filepath.Join(cmd.Dir, "pipe")
	must(t, syscall.Mkfifo(pipe, 0o600))
	stderr, err := cmd.StderrPipe()
	must(t, err)
	cmd.Stdout = cmd.Stderr
	must(t, cmd.Start())
	writer, err := os.OpenFile(pipe, os.O_WRONLY, 0)
	must(t, err)
	must(t, cmd.Process.Signal(syscall.SIGTERM))
	var said string
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		said += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "Stopping") {
			must(t, writer.Close())
			must(t, os.Remove(pipe))
		}
	}
	_ = cmd.Wait() // the state has the status
	if cmd.ProcessState.ExitCode() != 1 || !strings.Contains(said, "evaluation was interrupted") {
		t.Errorf("got %v:\n%s", cmd.ProcessState, said)
	}
}

func TestLargeHonestInputsPass(t *testing.T) {
	const inventory = `host "n" {
  for_each = flatten([for rack in range(20) : formatlist("r%d-%d", rack, range(100))])
  groups   = ["app"]
  vars     = { role = "worker", zone = "z", ports = [80, 443], labels = { a = "b" } }
}
`
	const playbook = samples + `locals {
  names  = distinct([for h in group.app : h.name])
  byname = { for h in group.app : h.name => h }
  facts = [
    length([for h in group.app : h if contains(local.names, h.name)]) == 2000,
    length(distinct([for name in local.names : local.byname[name].vars.zone])) == 1,
    length(true ? group.app : []) == 2000,
    length(setsubtract(local.names, ["r0-0"])) == 1999,
    length(setproduct(local.names, ["a", "b", "c"])) == 6000,
    length(jsondecode(jsonencode(group.app))) == 2000,
    length(yamldecode(yamlencode(local.byname))) == 2000,
    length(split("\n", "%{for h in group.app}${h.address} ${h.name}\n%{endfor}")) == 2001,
    length(split(",", join(",", flatten([for name in local.names : formatlist("%s:%d", name, range(50))])))) == 100000,
    length(regexall("(?m)^(r[0-9]+)-([0-9]+)$", join("\n", local.names))) == 2000,
    sha256(base64encode(indent(10, local.lines))) != "",
    replace(local.text, "/0{10}/", "") == "",
    format("%s", "12e45678") == "12e45678",
    1e300 * 1e300 > 0,
  ]
}
check "assert" "facts" {
  via       = "local"
  condition = alltrue(local.facts)
  message   = jsonencode(local.facts)
}
output "verdict" {
  value = "all ${length(local.facts)} hold"
}
`
	files := map[string]string{"p.hcl": playbook, "i.hcl": inventory}
	expectAnswer(t, inFolder(t, files, "plan", "p.hcl", "-i", "i.hcl"), 0, "all 14 hold")
}
