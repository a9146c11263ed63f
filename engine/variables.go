package engine

import (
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
)

// assign sets the playbook's variables from the run's setup and from given,
// and stores those that are not sensitive in the setup. Unless mayChange, given
// must agree with the values that the run has.
func (s *session) assign(given Variables, mayChange bool) hcl.Diagnostics {
	values, diags := s.readVariables(given, mayChange)
	stored := s.setup.Variables
	s.setup.Variables = map[string]json.RawMessage{}
	for _, name := range slices.Sorted(maps.Keys(s.playbook.Root.Variables)) {
		variable := s.playbook.Root.Variables[name]
		value, isGiven := values[name]
		switch {
		case s.withholds(name) && isGiven:
			s.secrets.learn(value.Mark(playbook.Sensitive))
			s.setup.Withheld = union(s.setup.Withheld, name)
		case slices.Contains(s.setup.Withheld, name) || slices.Contains(s.setup.Defaulted, name):
			var found bool
			if values[name], found = s.secretDefault(name); !found {
				values[name] = cty.DynamicVal
				diags = append(diags, hcltext.Error(variable.Range, "Missing value for variable",
					fmt.Sprintf("A journal or a saved plan holds no secret, so give this one again, with %s%s, --var-file or --var %[2]s=VALUE.", variablePrefix, name))...)
			}
		case isGiven && value.IsWhollyKnown():
			encoded, err := ctyjson.Marshal(value, cty.DynamicPseudoType)
			if s.setup.Variables[name] = encoded; err != nil || (!mayChange && string(encoded) != string(stored[name])) {
				diags = append(diags, hcltext.Error(variable.Range, "Variable differs from the run's",
					fmt.Sprintf("The run keeps the value of %q that it started with. Leave it out, or add --reload to change it.", name))...)
			}
		case stored[name] != nil && !isGiven:
			var err error
			if values[name], err = ctyjson.Unmarshal(stored[name], cty.DynamicPseudoType); err != nil {
				values[name] = cty.DynamicVal
				diags = append(diags, hcltext.Error(variable.Range, "Unreadable variable in the journal", err.Error())...)
			}
			s.setup.Variables[name] = stored[name]
		}
	}
	s.inputs.Variables = values
	return diags
}

const variablePrefix = "MIGRATE_VAR_"

// readVariables takes only secrets from the environment unless mayChange, because it may have been set for another run.
func (s *session) readVariables(given Variables, mayChange bool) (map[string]cty.Value, hcl.Diagnostics) {
	declared := s.playbook.Root.Variables
	values := map[string]cty.Value{}
	var diags hcl.Diagnostics
	limits := budget.New(s.Stop)
	parse := func(name, text string) {
		value, more := declared[name].ParseText(text, limits)
		if !s.setup.isFormat1() {
			more = append(more, declared[name].Verbatim(text)...)
		}
		values[name], diags = value, append(diags, more...)
	}
	unknown := func(name string, at *hcl.Range) {
		diags = append(diags, &hcl.Diagnostic{
			Severity: hcl.DiagError, Summary: "Unknown variable", Subject: at,
			Detail: fmt.Sprintf("The playbook has no variable %q.%s", name, hcltext.Suggest(name, slices.Collect(maps.Keys(declared)))),
		})
	}
	for _, pair := range given.Environment {
		key, text, _ := strings.Cut(pair, "=")
		if name, ok := strings.CutPrefix(key, variablePrefix); ok && declared[name] != nil && (mayChange || s.withholds(name)) {
			parse(name, text)
		}
	}
	for _, path := range given.Files {
		attrs, more := s.readVariableFile(path)
		diags = append(diags, more...)
		for name, attr := range attrs {
			if declared[name] == nil {
				unknown(name, &attr.NameRange)
				continue
			}
			values[name], more = limits.Value(attr.Expr, nil)
			if budget.Failed(more) {
				diags = append(diags, more...)
			} else if more.HasErrors() {
				diags = append(diags, hcltext.Error(attr.NameRange, "Invalid value for variable", fmt.Sprintf("Write the value of %q out, in quotes if it is text.", name))...)
			}
		}
	}
	for _, pair := range given.Values {
		name, text, ok := strings.Cut(pair, "=")
		switch {
		case !ok:
			diags = append(diags, &hcl.Diagnostic{Severity: hcl.DiagError, Summary: "Invalid --var", Detail: "Write it as --var NAME=VALUE."})
		case declared[name] == nil:
			unknown(name, nil)
		default:
			parse(name, text)
		}
	}
	return values, diags
}

// readVariableFile's problems are shown without their lines, which may hold secrets.
func (s *session) readVariableFile(path string) (hcl.Attributes, hcl.Diagnostics) {
	content, err := s.pipes.ReadFile(path)
	if err != nil {
		return nil, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: fmt.Sprintf("cannot read the variable file: %v", err)}}
	}
	file := hcltext.NewFile(path, content)
	if strings.HasPrefix(strings.TrimSpace(file.Text), "{") {
		if diags := file.Unicode(); diags != nil {
			return nil, diags
		}
		if diags := file.Bounded(); diags != nil {
			return nil, diags
		}
		parsed, diags := hcljson.Parse([]byte(file.Text), path)
		if diags.HasErrors() {
			return nil, hcltext.Error(*diags[0].Subject, "Invalid JSON", "The file starts as JSON does, and is not JSON here. Look for a missing quote or comma.")
		}
		attrs, diags := parsed.Body.JustAttributes()
		if !s.setup.isFormat1() {
			diags = append(diags, file.VerbatimJSON(attrs)...)
		}
		return attrs, diags
	}
	body, diags := file.Parse()
	switch extension := filepath.Ext(path); {
	case body == nil && (extension == ".yml" || extension == ".yaml"):
		return nil, hcltext.Error(hcl.Range{Filename: path}, "Variables in YAML", `A file of variables is HCL or JSON. Write each as NAME = "VALUE".`)
	case body == nil:
		return nil, diags
	}
	attrs, diags := body.JustAttributes()
	if !s.setup.isFormat1() {
		diags = append(diags, file.Verbatim()...)
	}
	return attrs, diags
}
