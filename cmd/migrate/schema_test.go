package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const streamedPlaybook = `
watch "command" "door" {
  via = "n1"
  run = "true"
}
step "file" "a" {
  hosts    = group.app
  for_each = toset(["a"])
  path     = each.key
  content  = ""
}
checkpoint "sure" {
  confirm = "Really?"
}
step "command" "b" {
  hosts     = group.app
  done_when = "test -e b"
  run       = "touch b; test -e again || { touch again; exit 1; }"
  undo      = "rm b"
}
`

// TestJSONKeepsToItsSchemas takes a run through each of its states, and validates all that can be printed there.
func TestJSONKeepsToItsSchemas(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	hosts, err := startCluster(dir, "--hosts", "1")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = hosts.close() }()
	if err := os.WriteFile(filepath.Join(dir, "p.hcl"), []byte(streamedPlaybook), 0o600); err != nil {
		t.Fatal(err)
	}
	events := compileSchema(t, "events")
	document := func(kind, args string) { validate(t, compileSchema(t, kind), printJSON(t, dir, args, exitOK)) }
	document("plan", "plan p.hcl -i inventory.hcl")
	document("runs", "runs")
	document("inventory", "inventory -i inventory.hcl --ping")
	document("validation", "validate p.hcl")
	document("topics", "describe")

	for _, c := range []struct {
		args, kinds string
		exit        int
		state       string
	}{
		{"apply", "error exit", exitError, ""},
		{"apply p.hcl -i inventory.hcl", "event plan error exit", exitError, ""},
		{"apply p.hcl -i inventory.hcl --yes -v", "event plan event exit", exitPaused, "paused"},
		{"resume --yes --approve all", "(event )?plan event error exit", exitRolledBack, "reverted"},
		{"resume --yes --approve all", "(event )?plan event exit", exitOK, "done"},
		{"apply p.hcl -i inventory.hcl", "event plan exit", exitOK, ""},
		{"rollback --yes", "(event )?plan event exit", exitOK, "rolled-back"},
	} {
		var kinds []string
		var last streamedLine
		for text := range strings.Lines(printJSON(t, dir, c.args, c.exit)) {
			last = checkStreamed(t, events, text)
			kinds = append(kinds, last.Kind)
		}
		if got := strings.Join(slices.Compact(kinds), " "); !regexp.MustCompile("^" + c.kinds + "$").MatchString(got) {
			t.Errorf("%s: the kinds are %q, want %q", c.args, got, c.kinds)
		}
		if last.Code != c.exit || last.Status.State != c.state {
			t.Errorf("%s: it ends with %+v", c.args, last)
		}
		if c.state != "" {
			document("status", "status")
			document("report", "report")
			document("runs", "runs")
		}
		if c.state == "done" {
			document("plan", "rollback --dry-run")
			document("prune", "prune -i inventory.hcl --dry-run")
			document("status", "status -i inventory.hcl --state-dir elsewhere")
		}
	}

	if err := os.WriteFile(latestJournal(filepath.Join(dir, defaultStateDir)), []byte("damaged\nall through\n"),
		0o600); err != nil {
		t.Fatal(err)
	}
	document("runs", "runs")
}

func compileSchema(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile("../../docs/schema/" + name + ".json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func printJSON(t *testing.T, dir, args string, exit int) string {
	t.Helper()
	cmd := exec.Command("migrate", append(strings.Fields(args), "--format", "json")...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HOME="+dir)
	output, err := cmd.Output()
	if code, err := exitCode(err); err != nil || code != exit {
		t.Fatalf("%s: exit code %d, %v:\n%s", args, code, err, output)
	}
	return string(output)
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) {
	t.Helper()
	value, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Fatalf("%v\n%s", err, text)
	}
}

type streamedLine struct {
	Kind   string
	Code   int `json:"exit_code"`
	Status struct{ State string }
}

// checkStreamed also requires that the schema, which is open to new fields, describes those of today.
// Package report does the same for plans and statuses.
func checkStreamed(t *testing.T, schema *jsonschema.Schema, text string) (line streamedLine) {
	t.Helper()
	validate(t, schema, text)
	var fields map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(text), &line), json.Unmarshal([]byte(text), &fields)); err != nil {
		t.Fatal(err)
	}
	for _, kind := range schema.OneOf {
		if line.Kind == "plan" || path.Base(kind.Ref.Location) != line.Kind {
			continue
		}
		for field := range fields {
			if kind.Ref.Properties[field] == nil && schema.Properties[field] == nil {
				t.Errorf("the schema lacks %s of %s", field, text)
			}
		}
	}
	return line
}
