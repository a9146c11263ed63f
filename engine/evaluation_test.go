package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
)

func TestAProgramThatEmbedsTheEngineHasItsLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.hcl")
	if err := os.WriteFile(path, []byte(`output "x" { value = format("%200000000s", "") }`), 0o600); err != nil {
		t.Fatal(err)
	}
	problems, err := new(Engine).Validate(Input{Playbook: path})
	if err != nil || !strings.Contains(problems.Error(), "p.hcl:1: Limit exceeded") {
		t.Errorf("got %v, %v", problems, err)
	}
}

// Refusing its playbook now would leave such a run with no way back.
func TestARunThatBeganWithNormalizedTextGoesOn(t *testing.T) {
	file := hcltext.File{Name: "p.hcl", Text: "variable \"v\" {}\noutput \"x\" { value = [\"e\u0301\", sha256(base64decode(\"ZcyB\"))] }"}
	for format, want := range map[int]int{1: 0, 2: 3} {
		s, err := new(Engine).newSession(setup{Sources: playbook.Sources{"": {Files: []hcltext.File{file}}}, Format: format})
		if err != nil {
			t.Fatal(err)
		}
		diags := append(s.parse(), s.assign(Variables{Values: []string{"v=e\u0301"}}, true)...)
		diags = append(diags, s.playbook.Validate(s.inputs, s.secrets.learn)...)
		if len(diags) != want {
			t.Errorf("in format %d, want %d refusals, got %v", format, want, diags)
		}
	}
}
