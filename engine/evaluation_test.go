package engine

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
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
