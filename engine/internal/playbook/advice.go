package playbook

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
)

// Advise warns of what is allowed, and most likely a slip.
func (p *Playbook) Advise() (diags hcl.Diagnostics) {
	for i, b := range p.All {
		if b.Family != Step || len(b.Restarts) > 0 || !b.needsRestart {
			continue
		}
		detail := fmt.Sprintf("A running program does not notice this change. "+
			"Follow it with a service step that has restart_on = [step.%s].", b.Name)
		next := p.All[min(i+1, len(p.All)-1)]
		if b.traits.Writes && next.traits.Restarts && next.Parent == b.Parent &&
			next.Module == b.Module {
			detail = fmt.Sprintf("%s comes next, and restarts only after the steps in its restart_on. "+
				"Add step.%s to that.", next.localAddress(), b.Name)
		} else if !b.traits.Configures {
			continue
		}
		diags = append(diags, &hcl.Diagnostic{
			Severity: hcl.DiagWarning, Summary: "Edit with no restart", Subject: &b.Range,
			Detail: detail + " If the edit needs none, or a command reloads it, set needs_restart = false.",
		})
	}
	return diags
}
