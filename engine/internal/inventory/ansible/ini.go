package ansible

import (
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

var (
	section   = regexp.MustCompile(`^\[([^:\]\s]+)(?::(\w+))?\]\s*(?:#.*)?$`)
	childName = regexp.MustCompile(`^([^:\]\s=]+)\s*(?:#.*)?$`)
)

type iniParser struct {
	*Inventory
	current *group
	read    func(line string, at hcl.Range) hcl.Diagnostics // for the lines of the current section
	named   []*group                                        // by a mention that does not declare them
}

// ReadINI adds a file in the INI form.
func (inv *Inventory) ReadINI(file hcltext.File) hcl.Diagnostics {
	p := &iniParser{Inventory: inv, current: inv.groups[ungrouped]}
	p.read = p.hostLine
	for i, line := range strings.Split(strings.ReplaceAll(file.Text, "\r", "\n"), "\n") {
		if diags := p.line(strings.TrimSpace(line), document.Line(file.Name, i+1)); diags != nil {
			return diags
		}
	}
	for _, g := range p.named {
		if !g.declared {
			return hcltext.Error(g.at, "Undefined group", fmt.Sprintf("There is no section [%s] or [%[1]s:children]. "+
				"Add one, or correct the name.%s", g.name, inv.nearest(g.name)))
		}
	}
	return nil
}

func (inv *Inventory) nearest(name string) string {
	var declared []string
	for _, g := range inv.groups {
		if g.declared {
			declared = append(declared, g.name)
		}
	}
	return hcltext.Suggest(name, declared)
}

func (p *iniParser) line(line string, at hcl.Range) hcl.Diagnostics {
	switch parts := section.FindStringSubmatch(line); {
	case line == "" || line[0] == '#' || line[0] == ';':
		return nil
	case !utf8.ValidString(line):
		return hcltext.NotUTF8(at)
	case parts != nil:
		return p.section(parts[1], parts[2], at)
	case line[0] == '[' && line[len(line)-1] == ']':
		return hcltext.Error(at, "Invalid section", "Write it as [NAME], [NAME:vars] or [NAME:children], "+
			"with no spaces. An IPv6 address has brackets only before a port.")
	}
	return p.read(line, at)
}

func (p *iniParser) section(name, kind string, at hcl.Range) hcl.Diagnostics {
	switch kind {
	case "", "hosts":
		p.current = p.declare(name, at)
		p.read = p.hostLine
	case "children":
		p.current = p.declare(name, at)
		p.read = p.childLine
	case "vars":
		p.current = p.mention(name, at)
		p.read = p.varLine
	default:
		return hcltext.Error(at, "Invalid section", fmt.Sprintf("A section cannot be of the type %q.%s", kind,
			hcltext.Suggest(kind, []string{"children", "vars"})))
	}
	return nil
}

func (p *iniParser) mention(name string, at hcl.Range) *group {
	g := p.group(name, at)
	p.named = append(p.named, g)
	return g
}

func (p *iniParser) hostLine(line string, at hcl.Range) hcl.Diagnostics {
	const form = "The file is read as Ansible's INI form, where a host's line is HOST NAME=VALUE ..., " +
		"with no spaces around =, and quotes around a value that has spaces."
	words, err := Words(line, true)
	if err != nil {
		return hcltext.Error(at, "Invalid host line",
			fmt.Sprintf("The line cannot be split into words: %v. %s", err, form))
	}
	if strings.Contains(words[0], "=") {
		return hcltext.Error(at, "Invalid host line",
			"The line starts with a variable. Put a host before it, or move it to a section [GROUP:vars].")
	}
	vars := Vars{}
	for i, word := range words[1:] {
		name, value, ok := strings.Cut(word, "=")
		if !ok {
			return hcltext.Error(at, "Invalid host line",
				fmt.Sprintf("Word %d of the line is not NAME=VALUE. %s", i+2, form))
		}
		vars[name] = newVar(iniValue(value), at)
	}
	return p.addHosts(p.current, words[0], at, vars)
}

func (p *iniParser) childLine(line string, at hcl.Range) hcl.Diagnostics {
	parts := childName.FindStringSubmatch(line)
	if parts == nil {
		return hcltext.Error(at, "Invalid child group", fmt.Sprintf("Each line of [%s:children] is the name of one "+
			"group. Move hosts and variables to sections of their own.", p.current.name))
	}
	p.current.children = append(p.current.children, p.mention(parts[1], at))
	return nil
}

func (p *iniParser) varLine(line string, at hcl.Range) hcl.Diagnostics {
	name, value, ok := strings.Cut(line, "=")
	if !ok {
		return hcltext.Error(at, "Invalid variable", fmt.Sprintf("Each line of [%s:vars] is NAME=VALUE. "+
			"Write the value on one line, or start a new section for hosts.", p.current.name))
	}
	return p.set(p.current, strings.TrimSpace(name), newVar(iniValue(strings.TrimSpace(value)), at))
}
