package rancher

import (
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// form is a made-up node whose names are a and b, unless it says otherwise.
type form struct {
	main    string
	dropIns map[string]string
	unit    string // what follows ExecStart=
	bare    bool   // it has no names
}

func (f form) config(t *testing.T) *config {
	t.Helper()
	service, err := edit.ReadUnit([]byte("[Service]\nExecStart=k3s server " + f.unit + "\n"))
	if err != nil {
		t.Fatal(err)
	}
	c := &config{
		Command: systemd.Command{Args: service.ExecStart},
		prefix:  "K3S_",
		main:    "config.yaml",
		texts:   map[string][]byte{"config.yaml": []byte(f.main)},
	}
	for name, text := range f.dropIns {
		c.put("config.yaml.d/"+name, []byte(text))
	}
	return c
}

func TestEveryFormKeepsItsNames(t *testing.T) {
	type files = map[string]string
	for name, f := range map[string]form{
		"indented":               {main: "tls-san:\n  - a\n  - b\n"},
		"double quotes":          {main: "tls-san:\n  - \"a\"\n  - \"b\"\n"},
		"single quotes and gaps": {main: "tls-san:\n\n  - 'a'\n\n  - 'b'\n\n"},
		"unindented":             {main: "tls-san:\n- a\n- b\ncni: none\n"},
		"no final newline":       {main: "tls-san:\n  - a\n  - b"},
		"a final space":          {main: "tls-san:\n  - a\n  - b "},
		"key absent":             {main: "cni: none\n", bare: true},
		"key only in a comment":  {main: "# tls-san:\n#  - gone\ncni: none\n", bare: true},
		"a marker and comments": {
			main: "---\n# Ours.\ntls-san: \n  - a\n  # - gone\n  - b\n# The next key.\ncni: none\n",
		},
		"quoted scalar":          {main: "tls-san: \"a\"\ntls-san+: b\n"},
		"tight flow list":        {main: `tls-san: ["a","b"]`},
		"padded flow list":       {main: "tls-san: [ a, b ]\n"},
		"commas":                 {main: "tls-san: a,b\n"},
		"empty or no file":       {bare: true},
		"only comments":          {main: "---\n# Nothing.\n", bare: true},
		"null":                   {main: "tls-san:\n", bare: true},
		"duplicate key":          {main: "tls-san: [gone]\ncni: none\ntls-san: [a, b]\n"},
		"an alias":               {main: "node-name: &name a\ntls-san: [*name, b]\n"},
		"CRLF and a BOM":         {main: "\ufefftls-san:\r\n  - a # first\r\n  - b\r\n"},
		"a drop-in that appends": {main: "tls-san: a\n", dropIns: files{"02.yaml": "tls-san+: b\n"}},
		"a drop-in that replaces": {
			main:    "tls-san: [gone]\n",
			dropIns: files{"50.yaml": "tls-san: [a, b]\n", "100.yaml": "tls-san+: [gone]\n"},
		},
		"a drop-in after ours":    {dropIns: files{"zzz.YML": "tls-san: [a, b]\n"}},
		"our drop-in from before": {main: "tls-san: a\n", dropIns: files{ownDropIn: "tls-san+:\n  - b\n"}},
		"JSON": {
			dropIns: files{"50-rancher.yaml": "{\n  \"tls-san\": [\n    \"a\",\n    \"b\"\n  ]\n}"},
		},
		"yamlencode":        {main: "\"server\": null\n\"tls-san\":\n- \"a\"\n- \"b\"\n"},
		"flags in the unit": {unit: "\\\n\t'--tls-san' \\\n\t'a' \\\n\t'--tls-san=b' \\\n"},
	} {
		t.Run(name, func(t *testing.T) {
			c := f.config(t)
			step := Setting{Add: map[string][]string{"tls-san": {"*.new.test", "fd00::"}}}
			dropIn := c.lastDropIn()
			if _, keys, err := step.edit(c, dropIn); err != nil || len(keys) != 1 ||
				!strings.HasSuffix(dropIn, "migrate.yaml") || path.Dir(dropIn) != "config.yaml.d" {
				t.Fatalf("%s has %d changes: %v", dropIn, len(keys), err)
			}
			want := []string{"*.new.test", "a", "b", "fd00::"}
			if f.bare {
				want = []string{"*.new.test", "fd00::"}
			}
			merged, err := c.merge()
			if got := slices.Sorted(slices.Values(c.items(merged, "tls-san"))); err != nil || !slices.Equal(got, want) {
				t.Errorf("the names are %q (%v), with:\n%s", got, err, c.texts[dropIn])
			}
			if _, keys, err := step.edit(c, c.lastDropIn()); err != nil || len(keys) > 0 || c.lastDropIn() != dropIn {
				t.Errorf("a second edit makes %d changes in %s: %v", len(keys), c.lastDropIn(), err)
			}
		})
	}
}

func TestADropInBeatsTheEnvironmentButNoFlag(t *testing.T) {
	step := Setting{Set: map[string]string{"server": "https://new:6443"}}
	c := form{}.config(t)
	c.Env = map[string]string{"K3S_URL": "https://old:6443"}
	_, keys, err := step.edit(c, c.lastDropIn())
	if err != nil || len(keys) != 1 ||
		*keys[0].Before != "https://old:6443" {
		t.Errorf("%v, %v", keys, err)
	}
	for _, flag := range []string{"--server https://old:6443", "-s=https://old:6443"} {
		c = form{unit: flag}.config(t)
		if _, _, err := step.edit(c, c.lastDropIn()); err == nil || !strings.Contains(err.Error(), "--server flag") {
			t.Errorf("%s: %v", flag, err)
		}
	}
}

func TestABrokenFileIsNamed(t *testing.T) {
	for _, text := range []string{"tls-san: [a", "- a\n"} {
		_, err := (form{dropIns: map[string]string{"bad.yaml": text}}).config(t).merge()
		if err == nil ||
			!strings.Contains(err.Error(), "bad.yaml") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestEachSpellingOfASwitch(t *testing.T) {
	for value, want := range map[string]bool{"true": true, "True": true, "yes": true, "on": true, "off": false} {
		c := form{main: "disable-agent: " + value}.config(t)
		if merged, err := c.merge(); err != nil || c.isOn(merged, "disable-agent") != want {
			t.Errorf("%s should be %v: %v", value, want, err)
		}
	}
}

func TestAServersPortMayGoUnsaid(t *testing.T) {
	if !sameServer("https://API.test", "https://api.test:443/") || sameServer("https://a.test", "https://a.test:6443") {
		t.Error("a URL with no port has 443, and no other")
	}
}
