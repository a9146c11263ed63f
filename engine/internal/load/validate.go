package load

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/state"
)

// Validate finds every problem of the setup's playbook that needs no host, warnings included.
// The inventory and the variables are optional: what is not given is taken as unknown.
func (l *Loader) Validate(source string, groups state.Groups, given Variables) hcl.Diagnostics {
	diags := l.Parse()
	if source != "" {
		diags = append(diags, l.TakeInventory(source, groups)...)
	}
	program := l.Program
	if program.Playbook == nil {
		return diags
	}
	diags = append(diags, l.assign(given, true)...)
	if l.Setup.Inventory != nil {
		if unusable := l.bindInventory(); unusable.HasErrors() {
			return append(diags, unusable...)
		}
	}
	vague := program.Inputs
	vague.Hosts = nil
	vague.Groups = nil
	vague.Variables = map[string]cty.Value{}
	for name, variable := range program.Root.Variables {
		if _, given := program.Inputs.Variables[name]; !given && variable.Required() {
			program.Inputs.Variables[name] = cty.DynamicVal
		}
		vague.Variables[name] = cty.DynamicVal
	}
	diags = withNew(diags, l.explain(program.Validate(program.Inputs, l.Secrets.Learn)))
	// The second look also reaches what these values switch off. Past a limit, it would only take as long again.
	if !budget.Failed(diags) {
		diags = withNew(diags, l.explain(program.ValidateAll(vague, l.Secrets.Learn)))
	}
	return append(diags, program.Advise()...)
}
