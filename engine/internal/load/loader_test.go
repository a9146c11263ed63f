package load

import (
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/state"
)

// Refusing its playbook now would leave such a run with no way back.
func TestARunThatBeganWithNormalizedTextGoesOn(t *testing.T) {
	file := hcltext.File{
		Name: "p.hcl",
		Text: "variable \"v\" {}\noutput \"x\" { value = [\"e\u0301\", sha256(base64decode(\"ZcyB\"))] }",
	}
	for format, want := range map[int]int{1: 0, 2: 3} {
		l, err := New(Config{})
		if err != nil {
			t.Fatal(err)
		}
		l.Setup = state.Setup{Sources: playbook.Sources{"": {Files: []hcltext.File{file}}}, Format: format}
		diags := append(l.Parse(), l.assign(Variables{Values: []string{"v=e\u0301"}}, true)...)
		diags = append(diags, l.Program.Validate(l.Program.Inputs, l.Secrets.Learn)...)
		if len(diags) != want {
			t.Errorf("in format %d, want %d refusals, got %v", format, want, diags)
		}
	}
}
