package inventory

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// FuzzParse requires that any text is refused at a place, or gives hosts that come back the same from a journal.
func FuzzParse(f *testing.F) {
	for _, path := range append(samples(f), "testdata/cluster.yml") {
		if content, err := os.ReadFile(path); err == nil { // one is a folder
			f.Add(content)
		}
	}
	f.Add([]byte(site))
	f.Add([]byte("locals { a = { b = 1 } }\nhost \"a\" {\n for_each = local.a\n vars = { c = each.value }\n}"))
	f.Add([]byte(`{"_meta": {"hostvars": {"a": {"b": {"__ansible_unsafe": "c"}}}}, "all": {"children": ["g"]}, "g": {"hosts": ["a"], "vars": {"d": 1}}}`))
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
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
