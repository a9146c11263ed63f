package inventory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// reachesOut matches a text that could read or run anything on this machine.
var reachesOut = regexp.MustCompile(`(?s)file.*\(|\(.*file|lookup|plugin`)

// FuzzParse requires that any text is refused at a place, or gives hosts that come back the same from a journal.
func FuzzParse(f *testing.F) {
	for _, path := range append(samples(f), "testdata/cluster.yml") {
		if content, err := os.ReadFile(path); err == nil { // one is a folder
			f.Add(content)
		}
	}
	f.Add([]byte(site))
	f.Add([]byte("locals { a = { b = 1 } }\nhost \"a\" {\n for_each = local.a\n vars = { c = each.value }\n}"))
	f.Add([]byte(`{"_meta": {"hostvars": {"a": {"b": {"__ansible_unsafe": "c"}}}}, "all": {"children": ["g"]}, "g": ` +
		`{"hosts": ["a"], "vars": {"d": 1}}}`))
	f.Add([]byte(`host "a" { vars = jsondecode("{\"b\": {\"sensitive\": true, \"value\": [1]}}") }`))
	f.Add([]byte("a\n[all:vars]\nb={{ hostvars[groups.all[0]].c | default('x y'.split(' ')[-1] ~ 1) if not d is " +
		"defined else [1] + [2] }}"))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		if reachesOut.Match(content) {
			return
		}
		reading, diags := reader.parse(hcltext.NewFile(filepath.Join(dir, "hosts"), content), dir)
		for _, diag := range diags {
			if diag.Subject == nil || diag.Subject.Filename == "" {
				t.Errorf("%v has no place", diag)
			}
		}
		if diags.HasErrors() {
			return
		}
		encoded, err := json.Marshal(reading.Hosts)
		must(t, err)
		var stored Inventory
		must(t, json.Unmarshal(encoded, &stored))
		same(t, "groups", members(stored), members(reading.Hosts))
		same(t, "vars", vars(stored), vars(reading.Hosts))
	})
}

// FuzzList requires that any list is refused, or gives only addresses that ssh cannot take for an option.
func FuzzList(f *testing.F) {
	f.Add("b, ops@a:2201,a:2202,me@corp@[fd00::1]:22,fd00::2,w[01:03:2][a:b],")
	f.Fuzz(func(t *testing.T, list string) {
		reading, _ := readList(list)
		for _, host := range reading.Hosts {
			address := host.SSH.Address
			if address == "" || address[0] == '-' ||
				strings.ContainsAny(address, " \n@[]") {
				t.Errorf("%q gave the address %q", list, address)
			}
		}
	})
}
