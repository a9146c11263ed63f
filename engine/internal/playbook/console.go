package playbook

import "github.com/hashicorp/hcl/v2"

// CheckReferences reports the names that do not exist for an expression which stands after the last block.
func (p *Playbook) CheckReferences(expr hcl.Expression, hasHost bool) hcl.Diagnostics {
	r := &resolver{visiting: map[hcl.Expression]bool{}, known: map[hcl.Expression]needs{}}
	if found := r.use(p.Root, expr, place{host: true}); found.host && !hasHost {
		r.fail(expr.Range(), "No host here",
			"This refers to host, perhaps through a local. Start the console with --host NAME.")
	}
	return r.diags
}
