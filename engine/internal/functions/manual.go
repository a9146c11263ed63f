package functions

import (
	_ "embed"
	"strings"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

//go:embed manual.txt
var manual string

// Entry explains one function.
type Entry struct {
	Subject, Name, Signature, Summary string
	Example, Result                   string
}

// Manual explains every function, by subject. It runs each example to get its result.
func Manual() ([]Entry, error) {
	scope := Scope{Budget: budget.New(nil), Read: Reading(fstest.MapFS{
		"motd.txt": {Data: []byte("Welcome\n")}, "motd.tpl": {Data: []byte("Welcome to ${name}\n")},
	}.ReadFile)}
	ctx := &hcl.EvalContext{Functions: scope.Functions()}

	var entries []Entry
	var subject string
	for line := range strings.SplitSeq(manual, "\n") {
		if heading, ok := strings.CutPrefix(line, "# "); ok {
			subject = heading
		}
		parts := strings.Split(line, " | ")
		if len(parts) != 3 {
			continue
		}
		example, diags := hclsyntax.ParseExpression([]byte(parts[2]), "manual.txt", hcl.InitialPos)
		if diags.HasErrors() {
			return nil, diags
		}
		value, diags := scope.Budget.Value(example, ctx)
		if diags.HasErrors() {
			return nil, diags
		}
		entry := Entry{
			Subject:   subject,
			Signature: parts[0],
			Summary:   parts[1],
			Example:   parts[2],
			Result:    "(sensitive)",
		}
		entry.Name, _, _ = strings.Cut(entry.Signature, "(")
		if !value.IsMarked() {
			entry.Result = hcltext.Literal(value)
		}
		entries = append(entries, entry)
	}
	return entries, nil
}
