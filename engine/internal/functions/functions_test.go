package functions

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
)

func withFiles() Scope {
	return Scope{Budget: budget.New(nil), Read: Reading(fstest.MapFS{
		"windows.txt": {Data: []byte("\ufeffa\r\nb")},
		"utf16.json":  {Data: []byte("\xff\xfe[\x001\x00]\x00\r\x00\n\x00")},
		"binary":      {Data: []byte("\x89PNG")},
		"list.tpl":    {Data: []byte("%{ for s in servers ~}\r\n${upper(s)}\r\n%{ endfor ~}\r\n")},
		"self.tpl":    {Data: []byte(`${templatefile("self.tpl", {})}`)},
	}.ReadFile)}
}

func TestTheManualHasEveryFunction(t *testing.T) {
	entries, err := Manual()
	if err != nil {
		t.Fatal(err)
	}
	all := withFiles().Functions()
	for _, entry := range entries {
		f, ok := all[entry.Name]
		delete(all, entry.Name)
		if !ok {
			t.Errorf("there is no function %s", entry.Name)
			continue
		}
		variadic := strings.Count(entry.Signature, "...")
		fixed := strings.Count(entry.Signature, ",") + 1 - variadic
		if fixed != len(f.Params()) ||
			(variadic == 1) != (f.VarParam() != nil) {
			t.Errorf("%s is not the signature of the function", entry.Signature)
		}
		if !strings.Contains(entry.Example, entry.Name+"(") {
			t.Errorf("the example of %s does not call it", entry.Name)
		}
	}
	for name := range all {
		t.Errorf("the manual lacks %s", name)
	}
}

func evaluate(t *testing.T, source string) (cty.Value, hcl.Diagnostics) {
	t.Helper()
	expr, diags := hclsyntax.ParseExpression([]byte(source), "", hcl.InitialPos)
	if diags.HasErrors() {
		t.Fatal(diags)
	}
	scope := withFiles()
	return scope.Budget.Value(expr, &hcl.EvalContext{Functions: scope.Functions(), Variables: map[string]cty.Value{
		"unknown": cty.DynamicVal, "maybe": cty.UnknownVal(cty.Bool), "secret": cty.StringVal("s").Mark(Sensitive),
	}})
}

func TestResults(t *testing.T) {
	for call, result := range map[string]string{
		`length("né")`:            `2`,
		`length({ a = 1, b = 2})`: `2`,
		`length([1, unknown])`:    `2`,
		`length(toset([1, 1]))`:   `1`,

		`alltrue([])`:             `true`,
		`alltrue([true, "true"])`: `true`,
		`alltrue([maybe, false])`: `false`,
		`alltrue([true, null])`:   `false`,
		`anytrue([])`:             `false`,
		`anytrue([maybe, true])`:  `true`,
		`anytrue([null])`:         `false`,

		`coalesce(null, "", "a", "b")`: `"a"`,
		`coalesce(null, 0)`:            `0`,

		`lookup({ a = 1 }, "a", 2)`:           `1`,
		`lookup({ a = 1 }, "b", "c")`:         `"c"`,
		`lookup({ a = 1 }, "b", null)`:        `null`,
		`lookup({ a = 1 }, "a", null)`:        `1`,
		`lookup({ a = 1, b = unknown }, "a")`: `1`,
		`lookup(tomap({ a = "x" }), "b", 2)`:  `"2"`,

		`replace("a.b.c", ".", "-")`:           `"a-b-c"`,
		`replace("a/b", "/", "-")`:             `"a-b"`,
		`replace("a12", "/([0-9]+)/", "<$1>")`: `"a<12>"`,
		`startswith("abc", "ab")`:              `true`,
		`endswith("abc", "ab")`:                `false`,
		`strcontains("abc", "b")`:              `true`,
		`base64encode("né")`:                   `"bsOp"`,
		`base64decode("bsOp\n")`:               `"né"`,
		`shellquote("it's")`:                   `"'it'\\''s'"`,
		`nonsensitive(upper(secret))`:          `"S"`,

		`distinct(["b", "a", "b", 1])`:     `tolist(["b", "a", "1"])`,
		`distinct([{ a = 1 }, { a = 1 }])`: `tolist([{ a = 1 }])`,
		`length(distinct([]))`:             `0`,

		`index(["a", 1], 1)`: `1`,
		`one([])`:            `null`,
		`one(toset([1, 1]))`: `1`,
		`sum([1, "2"])`:      `3`,

		`file("windows.txt")`:                                `"a\nb"`,
		`jsondecode(file("utf16.json"))`:                     `[1]`,
		`[fileexists("binary"), fileexists("none")]`:         `[true, false]`,
		`templatefile("list.tpl", { servers = ["a", "b"] })`: `"A\nB\n"`,

		`cidrhost("10.0.0.7/24", -2)`:                    `"10.0.0.254"`,
		`cidrhost("fd00::/64", 17)`:                      `"fd00::11"`,
		`cidrsubnet("fd00::/48", 16, 1)`:                 `"fd00:0:0:1::/64"`,
		`cidrcontains("10.0.0.0/24", "10.0.0.255")`:      `true`,
		`cidrcontains("10.0.0.7/24", "10.0.0.1")`:        `true`,
		`cidrcontains("10.0.0.0/24", "10.0.1.0")`:        `false`,
		`cidrcontains("10.0.0.0/24", "::ffff:10.0.0.1")`: `true`,
		`cidrcontains("10.0.0.0/24", "fd00::1")`:         `false`,
		`cidrcontains("fd00::/64", "FD00::1")`:           `true`,
		`parseip("FD00:0::01")`:                          `"fd00::1"`,
		`hostport("fd00::1", 443)`:                       `"[fd00::1]:443"`,
		`hostport("[fd00::1]", 443)`:                     `"[fd00::1]:443"`,
		`hostport("a.test", 443)`:                        `"a.test:443"`,
		`urlhost("https://[fd00::1]:2379/")`:             `"fd00::1"`,
		`urlport("https://a.test:2379")`:                 `2379`,
		`urlport("https://a.test")`:                      `443`,
		`urlport("http://a.test")`:                       `80`,
		`urlwithhost("https://a.test:1/p", "fd00::1")`:   `"https://[fd00::1]:1/p"`,
		`urlwithhost("https://a.test", "[fd00::1]")`:     `"https://[fd00::1]"`,
		`urlwithhost("https://[fd00::1]", "b.test")`:     `"https://b.test"`,
	} {
		want, _ := evaluate(t, result)
		if got, diags := evaluate(t, call); diags.HasErrors() || !got.RawEquals(want) {
			t.Errorf("%s = %#v, %v; want %s", call, got, diags, result)
		}
	}
}

func TestRefusals(t *testing.T) {
	for call, want := range map[string]string{
		`length(1)`:                         "must be",
		`coalesce(null, "")`:                "null or empty",
		`lookup({ a = 1 }, "b")`:            `"b"`,
		`lookup(["a"], "a", 1)`:             "map",
		`lookup({}, "a", 1, 2)`:             "one default",
		`base64decode("/w==")`:              "UTF-8",
		`replace("a", "/(/", "")`:           "missing closing",
		`cidrcontains("10.0.0.0", "::1")`:   "not a network",
		`cidrcontains("10.0.0.0/8", "ten")`: "not an IP address",
		`cidrhost("10.0.0.0/24", 256)`:      "does not accommodate",
		`cidrhost("10.0.0.0/24", 1.5)`:      "whole number",
		`cidrsubnet("10.0.0.0/24", 9, 0)`:   "insufficient",
		`cidrsubnet("10.0.0.0/24", -1, 0)`:  "from 0 to 128",
		`cidrnetmask("fd00::/64")`:          "IPv4",
		`index(["a"], "b")`:                 "does not hold",
		`one([1, 2])`:                       "2 items",
		`sum(["a"])`:                        "must be a number",
		`file("binary")`:                    "not text",
		`file("none")`:                      "does not exist",
		`templatefile("list.tpl", {})`:      `list.tpl:1`,
		`templatefile("self.tpl", {})`:      "no function named",
		`urlhost("a.test:80")`:              "not a URL",
		`urlport("unix://socket")`:          "no port",
	} {
		if _, diags := evaluate(t, call); !diags.HasErrors() || !strings.Contains(diags.Error(), want) {
			t.Errorf("%s gave %v, want an error with %q", call, diags, want)
		}
	}
}

func TestWhatIsMadeFromASecretIsOne(t *testing.T) {
	for _, call := range []string{
		`sensitive("a")`, `base64encode(secret)`, `shellquote(secret)`, `coalesce(null, secret)`,
		`jsonencode({ a = [secret] })`,
		`replace("a", "a", secret)`, `lookup({ a = secret }, "a", "")`, `lookup({}, "a", secret)`,
		`lookup({ s = 1 }, secret, 2)`,
		`lookup(sensitive({}), "a", 2)`, `try(secret, "")`, `hostport(secret, 1)`, `one([secret])`,
		`yamlencode([secret])`,
		`templatefile("list.tpl", { servers = [secret] })`,
	} {
		if got, diags := evaluate(t, call); diags.HasErrors() || !got.ContainsMarked() {
			t.Errorf("%s = %#v, %v", call, got, diags)
		}
	}
	if got, _ := evaluate(t, `lookup({ a = secret, b = 1 }, "b", 2)`); got.ContainsMarked() {
		t.Error("a lookup beside a secret gave a secret")
	}
}

func TestWhatIsMadeFromAnUnknownIsOne(t *testing.T) {
	for _, call := range []string{
		`length(unknown)`, `alltrue([true, maybe])`, `anytrue([false, maybe])`, `coalesce(unknown, "a")`,
		`lookup(unknown, "a", 1)`, `lookup({}, "a", unknown)`, `urlhost(unknown)`, `one([unknown])`,
		`index([1], unknown)`,
		`templatefile("list.tpl", { servers = [unknown] })`,
	} {
		if got, diags := evaluate(t, call); diags.HasErrors() || got.IsKnown() {
			t.Errorf("%s = %#v, %v", call, got, diags)
		}
	}
}
