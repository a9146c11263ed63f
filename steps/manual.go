package steps

import (
	"embed"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
)

// manual has a playbook for each subject, with one block for each kind. The
// comment before a block is the kind's summary.
//
//go:embed manual
var manual embed.FS

type entry struct {
	family, kind, name string
	summary, block     string
}

// explained gives each kind its subject, summary and example.
func explained(kinds []engine.Kind) []engine.Kind {
	form := regexp.MustCompile(`(?s)((?:# [^\n]*\n)+)((\w+) "(\w+)" "(\w+)" \{.*?\n\}\n)`)
	for _, subject := range []string{"General", "etcd", "Kubernetes", "Rancher", "AWS"} {
		text, _ := manual.ReadFile("manual/" + strings.ToLower(subject) + ".hcl") // a test misses any kind that this leaves out
		var entries []entry
		for _, m := range form.FindAllStringSubmatch(string(text), -1) {
			summary := strings.ReplaceAll(strings.TrimSpace(m[1][len("# "):]), "\n# ", " ")
			entries = append(entries, entry{m[3], m[4], m[5], summary, m[2]})
			if i := slices.IndexFunc(kinds, entries[len(entries)-1].explains); i >= 0 {
				kinds[i].Subject, kinds[i].Summary, kinds[i].Example = subject, summary, example(entries)
			}
		}
	}
	return kinds
}

func (e entry) explains(kind engine.Kind) bool {
	return e.kind == kind.Name && map[string]bool{"step": kind.Step != nil, "check": kind.Check != nil, "data": kind.Data != nil}[e.family]
}

// example is the last block, after the earlier ones that it needs.
func example(entries []entry) string {
	text := entries[len(entries)-1].block
	for _, e := range slices.Backward(entries[:len(entries)-1]) {
		if strings.Contains(text, e.family+"."+e.name) {
			text = e.block + "\n" + text
		}
	}
	return text
}
