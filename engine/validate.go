package engine

import (
	"errors"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/budget"
)

// Validate returns every problem that can be found without contacting a host,
// warnings included. The inventory and the variables are optional: what is not
// given is taken as unknown. The error is for a playbook that cannot be read.
func (e *Engine) Validate(in Input) (Problems, error) {
	if in.Inventory == "" && len(in.Groups) > 0 {
		return nil, errors.New("--group maps the groups of an inventory, so name one with -i")
	}
	s, err := e.start(in.Playbook)
	if err != nil {
		return nil, err
	}
	diags := s.parse()
	if in.Inventory != "" {
		diags = append(diags, s.takeInventory(in)...)
	}
	if s.playbook == nil {
		return s.report(diags), nil
	}
	diags = append(diags, s.assign(in.Variables, true)...)
	if s.setup.Inventory != nil {
		if unusable := s.narrowInventory(); unusable.HasErrors() {
			return s.report(append(diags, unusable...)), nil
		}
		s.inputs.Hosts, s.inputs.Groups = s.setup.Inventory.Values()
	}
	vague := s.inputs
	vague.Hosts, vague.Groups, vague.Variables = nil, nil, map[string]cty.Value{}
	for name, variable := range s.playbook.Root.Variables {
		if _, given := s.inputs.Variables[name]; !given && variable.Required() {
			s.inputs.Variables[name] = cty.DynamicVal
		}
		vague.Variables[name] = cty.DynamicVal
	}
	// The second look also reaches what these values switch off.
	diags = withNew(diags, s.playbook.Validate(s.inputs, s.secrets.learn))
	if !budget.Failed(diags) { // which would only take as long again
		diags = withNew(diags, s.playbook.ValidateAll(vague, s.secrets.learn))
	}
	return s.report(append(diags, s.playbook.Advise()...)), nil
}

// withNew adds the problems that are not at a place which has one already.
func withNew(known, found hcl.Diagnostics) hcl.Diagnostics {
	return append(known, slices.DeleteFunc(found, func(diag *hcl.Diagnostic) bool {
		return slices.ContainsFunc(known, func(old *hcl.Diagnostic) bool {
			return old.Subject != nil && diag.Subject != nil && old.Subject.Overlaps(*diag.Subject) && old.Summary != "Missing argument" && old.Summary != "Missing or conflicting arguments"
		})
	})...)
}
