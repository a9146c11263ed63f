// Package console evaluates the expressions that an author types, against a playbook and its hosts as they are now.
package console

import (
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/load"
	"github.com/migrate/migrate/engine/internal/observer"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
)

// inputName stands for the file in the place of an error.
const inputName = "input"

// Console keeps what it has read from the hosts, in memory. It is not safe for concurrent use.
type Console struct {
	env   observer.Env
	draft *load.Draft
	host  string

	results *state.State
	// complete has each block that has results, and whether they are all known.
	complete map[*playbook.Block]bool
}

// New returns one whose expressions see a host, unless that is empty.
func New(env observer.Env, draft *load.Draft, host string) *Console {
	c := &Console{env: env, draft: draft, host: host}
	c.forget()
	return c
}

func (c *Console) forget() {
	c.results = c.env.Journal.State.Clone()
	c.complete = map[*playbook.Block]bool{}
}

// Evaluate returns the value of an expression as HCL. Neither that nor the error has a secret in it.
func (c *Console) Evaluate(ctx context.Context, text string, firstLine int) (string, error) {
	// What this expression makes of a secret is forgotten after it. Otherwise one substr(var.password, 0, 1) would
	// hide that letter in every later value.
	derived := c.env.Program.Secrets.Scratch()
	value, errs := c.evaluate(ctx, hcltext.NewFile(inputName, []byte(text)), firstLine, derived)
	if len(errs) > 0 {
		second := c.env.Reporter
		second.Secrets = derived
		return "", second.Error(c.env.Reporter.Error(errs...))
	}
	clean := func(key, text string) string {
		return derived.Evaluated(key, c.env.Program.Secrets.Evaluated(key, text))
	}
	return printer{clean}.print(value), nil
}

func (c *Console) evaluate(
	ctx context.Context, file hcltext.File, firstLine int, derived *secret.Set,
) (cty.Value, []error) {
	expr, diags := file.ParseExpression(firstLine)
	if !diags.HasErrors() {
		diags = c.draft.CheckReferences(expr, c.host != "")
	}
	if diags.HasErrors() {
		return cty.NilVal, []error{diags}
	}
	program := *c.env.Program
	program.Secrets = derived
	program.Inputs, diags = c.draft.InputsFor(file, derived)
	if diags.HasErrors() {
		return cty.NilVal, []error{diags}
	}
	var lacking []*playbook.Block
	program.Fetch = func(b *playbook.Block) bool {
		complete, hasResults := c.complete[b]
		if !complete && b.Family != playbook.Step {
			lacking = append(lacking, b)
		}
		return hasResults
	}
	eval := func() (cty.Value, hcl.Diagnostics) {
		e := program.At(c.results).Evaluator()
		return e.Eval(program.Root, expr, e.Bind(c.host))
	}

	// Hosts are asked only for a value that cannot do without them. One that fails matters only if its part is needed.
	value, diags := eval()
	var failures []error
	if !diags.HasErrors() && !isKnown(value) && len(lacking) > 0 {
		failures = c.read(ctx, lacking)
		value, diags = eval()
	}
	if diags.HasErrors() {
		return cty.NilVal, append(failures, withoutQuotations(diags, derived))
	}
	if isKnown(value) {
		return value, nil
	}
	return value, failures
}

func isKnown(value cty.Value) bool {
	plain, _ := value.UnmarkDeep()
	return plain.IsWhollyKnown()
}

var quotation = regexp.MustCompile(`"(\\.|[^"\\])*"`)

// withoutQuotations keeps the errors that quote a value from showing a piece of a secret too short to be recognised.
func withoutQuotations(diags hcl.Diagnostics, used *secret.Set) hcl.Diagnostics {
	if used.Count() == 0 {
		return diags
	}
	diags = slices.Clone(diags)
	for i, diag := range diags {
		cleaned := *diag
		_, isCall := hcl.DiagnosticExtra[hclsyntax.FunctionCallDiagExtra](diag)
		if call, reason, found := strings.Cut(diag.Detail, ": "); found && isCall {
			cleaned.Detail = call + ": " + quotation.ReplaceAllLiteralString(reason, secret.Hidden)
		} else if diag.Summary == "Duplicate object key" {
			cleaned.Detail = quotation.ReplaceAllLiteralString(diag.Detail, secret.Hidden)
		}
		diags[i] = &cleaned
	}
	return diags
}
