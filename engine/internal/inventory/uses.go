package inventory

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// Unusable is a var that the inventory sets, and that no playbook may see.
type Unusable struct {
	Name   string
	Reason string // worded to follow the name
	At     hcl.Range

	locked bool // it lacks only the vault password
}

// explained is the reason and the next step.
func (u Unusable) explained() string {
	if u.locked {
		return u.Reason + ". " + ansible.VaultAdvice
	}
	return u.Reason + ". Write the value out, or give the playbook a variable for it."
}

// Uses is what a playbook may read of the hosts' vars. It errs towards more.
type Uses struct {
	names map[string]bool
	all   bool // the vars are passed on whole, or indexed by something computed
}

// UsesIn looks for vars.NAME and vars["NAME"]. Where vars stands in another way, any word of the files may be a name.
func UsesIn(files []hcltext.File) Uses {
	uses, words := Uses{names: map[string]bool{}}, map[string]bool{}
	for _, file := range files {
		// loading the playbook reports mistakes
		tokens, _ := hclsyntax.LexConfig([]byte(file.Text), file.Name, hcl.InitialPos)
		tokens = slices.DeleteFunc(tokens, func(t hclsyntax.Token) bool {
			return t.Type == hclsyntax.TokenNewline || t.Type == hclsyntax.TokenComment
		})
		for i, token := range tokens {
			if token.Type == hclsyntax.TokenIdent || token.Type == hclsyntax.TokenQuotedLit {
				words[string(token.Bytes)] = true
			}
			if name, length := accessor(tokens[i:]); name == "vars" {
				if name, _ := accessor(tokens[i+length:]); name != "" {
					uses.names[name] = true
				} else {
					uses.all = true
				}
			}
		}
	}
	if uses.all {
		uses.names = words
	}
	uses.all = uses.all || words["templatefile"] // a template may be handed a whole host
	return uses
}

// Names reports whether the playbook names a var, and does not just pass it on with the rest.
func (u Uses) Names(name string) bool { return u.names[name] }

// accessor returns the name in a leading .NAME or ["NAME"], and how many tokens that takes.
func accessor(tokens hclsyntax.Tokens) (name string, length int) {
	starts := func(types ...hclsyntax.TokenType) bool {
		return len(tokens) >= len(types) &&
			slices.EqualFunc(tokens[:len(types)], types, func(t hclsyntax.Token, want hclsyntax.TokenType) bool {
				return t.Type == want
			})
	}
	switch {
	case starts(hclsyntax.TokenDot, hclsyntax.TokenIdent):
		return string(tokens[1].Bytes), 2
	case starts(hclsyntax.TokenOBrack, hclsyntax.TokenOQuote, hclsyntax.TokenQuotedLit, hclsyntax.TokenCQuote,
		hclsyntax.TokenCBrack):
		return string(tokens[2].Bytes), 5
	}
	return "", 0
}

// For returns inv without the imported vars that a playbook does not use: they were written
// for other tools, may be secrets under any name, and would be stored with the run.
// It refuses a var that is used and cannot be had, because try would pass over that in silence.
func (inv Inventory) For(uses Uses) (Inventory, hcl.Diagnostics) {
	result, reported := slices.Clone(inv), map[Unusable]bool{}
	var diags hcl.Diagnostics
	for i, host := range inv {
		if !host.Imported {
			continue
		}
		omitted := slices.Clone(host.Omitted)
		for _, name := range host.Omitted {
			if uses.names[name] && !reported[Unusable{Name: name}] {
				reported[Unusable{Name: name}] = true
				diags = append(diags, &hcl.Diagnostic{
					Severity: hcl.DiagError, Summary: "Host var not kept",
					Detail: fmt.Sprintf("The run keeps only the Ansible variables that its playbook used at the "+
						"start, and %s is not one. Write the value into the playbook, "+
						"or roll back and apply afresh.", name),
				})
			}
		}
		for _, u := range host.Unusable {
			omitted = append(omitted, u.Name)
			if uses.names[u.Name] && !reported[u] {
				reported[u] = true
				diags = append(diags, hcltext.Error(u.At, "Unusable host var",
					fmt.Sprintf("The playbook uses %s, which for the host %s %s", u.Name, host.Name, u.explained()))...)
			}
		}
		kept := map[string]cty.Value{}
		var withheld []string
		for name, value := range host.Vars.AsValueMap() {
			if !uses.all && !uses.names[name] {
				omitted = append(omitted, name)
				continue
			}
			kept[name] = value
			if slices.Contains(host.Withheld, name) || (host.Listed && !uses.names[name]) {
				withheld = append(withheld, name)
			}
		}
		slices.Sort(omitted)
		slices.Sort(withheld)
		result[i].Withheld = withheld
		result[i].Vars.Value = cty.ObjectVal(kept)
		result[i].Omitted = omitted
		result[i].Unusable = nil
	}
	return result, diags
}
