package inventory

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// lines gives format each number from 0 to n-1, and the next.
func lines(n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\n", i, i+1)
	}
	return text.String()
}

func TestLimits(t *testing.T) {
	const host = "a ansible_host={{v0}}\n[all:vars]\n"
	for name, c := range map[string]struct{ text, want string }{
		"hosts":              {"a[1:100000]\nb", "more than 100000 hosts"},
		"a line's vars":      {"a[1:9000] " + strings.ReplaceAll(lines(600, "v%d=%d"), "\n", " "), "5000000 values"},
		"a group's vars":     {"a[1:9000]\n[all:vars]\n" + lines(600, "v%d=%d"), "5000000 values"},
		"a long text":        {"a[1:9000]\n[all:vars]\nv=" + strings.Repeat("x", 60_000), "5000000 values"},
		"groups":             {"[big]\na[1:9000]\n" + lines(600, "[g%d-%d:children]\nbig"), "5000000 values"},
		"Jinja that doubles": {host + lines(40, "v%d=x{{v%d}}{{v%[2]d}}") + "v40=x", "grows too large"},
		"a chain of Jinja":   {host + lines(200, "v%d=x{{v%d}}") + "v200=x", "more than 100 variables"},
		"a listing's nesting": {
			"{" + lines(200, `"g%d": {"children": ["g%d"]},`) + `"_meta": {}}`, "nested too deeply",
		},
		"brackets in JSON": {`{"all": ` + strings.Repeat("[", 1000), "500 levels"},
		"brackets in HCL":  {"host a { vars = " + strings.Repeat("[", 1000), "500 brackets"},
		"for_each": {
			"host a { for_each = [" + strings.Repeat("1,", 100_001) + "] }", "more than 100000 hosts",
		},
	} {
		if _, diags := reader.Read(write(t, "hosts", c.text)); !strings.Contains(diags.Error(), c.want) {
			t.Errorf("%s gave %.300s, want %q", name, diags.Error(), c.want)
		}
	}
	for _, large := range []string{"hosts", "group_vars/all"} {
		path := write(t, "hosts", "a", "group_vars/all", "")
		must(t, os.Truncate(strings.TrimSuffix(path, "hosts")+large, hcltext.MaxFile+1))
		_, diags := reader.Read(path)
		if !strings.Contains(diags.Error(),
			large+" is larger than the limit of 64 MiB") {
			t.Errorf("a large %s gave %v", large, diags)
		}
	}
}
