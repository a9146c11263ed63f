package load

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	hcljson "github.com/hashicorp/hcl/v2/json"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
)

// Variables are values for a playbook's variables. Later ones win, in the order of the fields.
type Variables struct {
	Environment []string // as os.Environ gives it; MIGRATE_VAR_NAME sets NAME, if the playbook has that
	Files       []string // HCL or JSON
	Values      []string // each NAME=VALUE
}

const variablePrefix = "MIGRATE_VAR_"

// assign sets the playbook's variables from the setup and from given, and stores those that are not sensitive in the
// setup. Unless they mayChange, given must agree with the values that the setup has.
func (l *Loader) assign(given Variables, mayChange bool) hcl.Diagnostics {
	values, diags := l.readVariables(given, mayChange)
	stored := l.Setup.Variables
	l.Setup.Variables = map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(l.Program.Root.Variables)) {
		fail := func(summary, detail string) {
			diags = append(diags, hcltext.Error(l.Program.Root.Variables[name].Range, summary, detail)...)
		}
		value, isGiven := values[name]
		switch {
		case l.isSecret(name) && isGiven:
			l.Secrets.Learn(value.Mark(playbook.Sensitive))
			l.Setup.Withheld = sets.Union(l.Setup.Withheld, name)
		case slices.Contains(l.Setup.Withheld, name) || slices.Contains(l.Setup.Defaulted, name):
			fallback, found := l.secretDefault(name)
			if !found {
				fallback = cty.DynamicVal
				fail("Missing value for variable", fmt.Sprintf("A journal or a saved plan holds no secret, "+
					"so give this one again, with %s%s, --var-file or --var %[2]s=VALUE.", variablePrefix, name))
			}
			values[name] = fallback
		case isGiven && value.IsWhollyKnown():
			encoded, err := ctyjson.Marshal(value, cty.DynamicPseudoType)
			l.Setup.Variables[name] = encoded
			if err != nil || (!mayChange && !bytes.Equal(encoded, stored[name])) {
				fail("Variable differs from the run's",
					fmt.Sprintf("The run keeps the value of %q that it started with. "+
						"Leave it out, or add --reload to change it.", name))
			}
		case stored[name] != nil && !isGiven:
			decoded, err := ctyjson.Unmarshal(stored[name], cty.DynamicPseudoType)
			if err != nil {
				decoded = cty.DynamicVal
				fail("Unreadable variable in the journal", err.Error())
			}
			values[name] = decoded
			l.Setup.Variables[name] = stored[name]
		}
	}
	l.Program.Inputs.Variables = values
	return diags
}

// isSecret reports whether a variable's value is kept out of what is stored.
func (l *Loader) isSecret(variable string) bool {
	return l.Program.Root.Variables[variable].Sensitive || slices.Contains(l.Setup.Withheld, variable)
}

// secretDefault reads a default that Stored has left out, from where the playbook came, unless the run was given
// another value.
func (l *Loader) secretDefault(name string) (cty.Value, bool) {
	source, err := l.Finder.Again(l.Setup.Sources[""])
	if err != nil || slices.Contains(l.Setup.Withheld, name) {
		return cty.NilVal, false
	}
	// only one variable matters
	original, _ := playbook.Load(playbook.Sources{"": source}, l.Finder, l.Program.Language)
	if original == nil || original.Root.Variables[name] == nil {
		return cty.NilVal, false
	}
	return original.Root.Variables[name].Default()
}

// variableReader gathers the values that are given.
type variableReader struct {
	*Loader
	declared map[string]*playbook.Variable
	limits   *budget.Budget
	values   map[string]cty.Value
	diags    hcl.Diagnostics
}

// readVariables takes only secrets from the environment unless they mayChange. It may have been set for another run.
func (l *Loader) readVariables(given Variables, mayChange bool) (map[string]cty.Value, hcl.Diagnostics) {
	r := variableReader{
		Loader:   l,
		declared: l.Program.Root.Variables,
		limits:   budget.New(l.Stop),
		values:   map[string]cty.Value{},
	}
	for _, pair := range given.Environment {
		key, text, _ := strings.Cut(pair, "=")
		name, ours := strings.CutPrefix(key, variablePrefix)
		if ours && r.declared[name] != nil && (mayChange || l.isSecret(name)) {
			r.fromText(name, text)
		}
	}
	for _, path := range given.Files {
		r.fromFile(path)
	}
	for _, pair := range given.Values {
		name, text, ok := strings.Cut(pair, "=")
		switch {
		case !ok:
			r.fail(nil, "Invalid --var", "Write it as --var NAME=VALUE.")
		case r.declared[name] == nil:
			r.failUnknown(nil, name)
		default:
			r.fromText(name, text)
		}
	}
	return r.values, r.diags
}

func (r *variableReader) fail(at *hcl.Range, summary, detail string) {
	r.diags = append(r.diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: at})
}

func (r *variableReader) failUnknown(at *hcl.Range, name string) {
	suggestion := hcltext.Suggest(name, slices.Collect(maps.Keys(r.declared)))
	r.fail(at, "Unknown variable", fmt.Sprintf("The playbook has no variable %q.%s", name, suggestion))
}

func (r *variableReader) fromText(name, text string) {
	value, diags := r.declared[name].ParseText(text, r.limits)
	r.values[name] = value
	r.diags = append(r.diags, diags...)
	if !r.Setup.IsFormat1() {
		r.diags = append(r.diags, r.declared[name].Verbatim(text)...)
	}
}

func (r *variableReader) fromFile(path string) {
	attrs, diags := r.readVariableFile(path)
	r.diags = append(r.diags, diags...)
	for name, attr := range attrs {
		if r.declared[name] == nil {
			r.failUnknown(&attr.NameRange, name)
			continue
		}
		r.values[name], diags = r.limits.Value(attr.Expr, nil)
		if budget.Failed(diags) {
			r.diags = append(r.diags, diags...)
		} else if diags.HasErrors() {
			advice := fmt.Sprintf("Write the value of %q out, in quotes if it is text.", name)
			r.fail(&attr.NameRange, "Invalid value for variable", advice)
		}
	}
}

// readVariableFile's problems are shown without their lines, which may hold secrets.
func (l *Loader) readVariableFile(path string) (hcl.Attributes, hcl.Diagnostics) {
	content, err := l.Pipes.ReadFile(path)
	if err != nil {
		return nil, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "cannot read the variable file: " + err.Error()}}
	}
	file := hcltext.NewFile(path, content)
	if strings.HasPrefix(strings.TrimSpace(file.Text), "{") {
		return l.jsonVariables(file)
	}
	body, diags := file.Parse()
	if extension := filepath.Ext(path); body == nil && (extension == ".yml" || extension == ".yaml") {
		const advice = `A file of variables is HCL or JSON. Write each as NAME = "VALUE".`
		return nil, hcltext.Error(hcl.Range{Filename: path}, "Variables in YAML", advice)
	}
	if body == nil {
		return nil, diags
	}
	attrs, diags := body.JustAttributes()
	if !l.Setup.IsFormat1() {
		diags = append(diags, file.Verbatim()...)
	}
	return attrs, diags
}

func (l *Loader) jsonVariables(file hcltext.File) (hcl.Attributes, hcl.Diagnostics) {
	if diags := file.Unicode(); diags != nil {
		return nil, diags
	}
	if diags := file.Bounded(); diags != nil {
		return nil, diags
	}
	parsed, diags := hcljson.Parse([]byte(file.Text), file.Name)
	if diags.HasErrors() {
		const advice = "The file starts as JSON does, and is not JSON here. Look for a missing quote or comma."
		return nil, hcltext.Error(*diags[0].Subject, "Invalid JSON", advice)
	}
	attrs, diags := parsed.Body.JustAttributes()
	if !l.Setup.IsFormat1() {
		diags = append(diags, file.VerbatimJSON(attrs)...)
	}
	return attrs, diags
}
