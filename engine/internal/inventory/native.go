package inventory

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

type parser struct {
	*scope
	paths
	hosts   Inventory
	secrets []string
	access  map[string]access
}

func parseNative(file hcltext.File, at paths, r Reader) (Reading, hcl.Diagnostics) {
	lines := strings.Split(file.Text, "\n")
	for i, line := range lines {
		if secretInArgs.MatchString(line) {
			lines[i] = ""
		}
	}
	reading := Reading{Form: Native, Quotable: []hcltext.File{{Name: file.Name, Text: strings.Join(lines, "\n")}}}
	body, diags := file.Parse()
	if body == nil {
		return reading, diags
	}
	p := &parser{scope: newScope(file, at, r), paths: at, access: map[string]access{}}
	content, diags := body.Content(hcltext.Schema(nil, sshBlock(), hcl.BlockHeaderSchema{Type: "locals"},
		hcl.BlockHeaderSchema{Type: "host", LabelNames: []string{"name"}}))
	p.report(diags)
	p.declare(content.Blocks.OfType("locals"))
	defaults := p.ssh(access{}, content.Blocks.OfType("ssh"))
	for _, block := range content.Blocks.OfType("host") {
		p.hostBlock(block, defaults)
	}
	for i, host := range p.hosts {
		p.hosts[i].SSH = p.route([]string{host.Name})
	}
	reading.Hosts = p.hosts
	reading.Secrets = p.secrets
	return reading, p.diags
}

// hostBlock adds one host, or one for each element of for_each.
func (p *parser) hostBlock(block *hcl.Block, defaults access) {
	content, diags := block.Body.Content(
		hcltext.Schema([]string{"for_each", "name", "address", "port", "groups", "vars"}, sshBlock()))
	p.report(diags)
	attr := content.Attributes["for_each"]
	if attr == nil {
		p.host(block.Labels[0], block, content, defaults)
		return
	}
	elements, ok := p.value(attr)
	if !ok {
		return
	}
	if elements.IsMarked() {
		p.fail(attr.Expr.Range(), "Sensitive for_each", "The names of hosts are shown, and stored with a run. "+
			"If this value is no secret, put nonsensitive() around it.")
		return
	}
	if elements.IsNull() || !elements.CanIterateElements() {
		p.fail(attr.Expr.Range(), "Invalid for_each", "Give a map, a list or a set.")
		return
	}
	if isOutput(elements) {
		p.fail(attr.Expr.Range(), "Invalid for_each",
			"This is an output of Terraform with its type. Add .value to its name.")
		return
	}
	if len(p.hosts)+elements.LengthInt() > ansible.MaxHosts {
		p.report(ansible.TooManyHosts(attr.Expr.Range()))
		return
	}
	defer func() { p.each = cty.NilVal }()
	before := len(p.diags)
	for key, element := range elements.Elements() {
		if !isMap(elements) && element.Type() == cty.String && !element.IsNull() && !element.IsMarked() {
			key = element
		}
		name, _ := ansible.Text(key)
		if key.Type() != cty.String {
			name = block.Labels[0] + "-" + name
		}
		p.each = cty.ObjectVal(map[string]cty.Value{"key": key, "value": element})
		p.host(name, block, content, defaults)
		if len(p.diags) > before {
			for _, diag := range p.diags[before:] {
				diag.Detail += fmt.Sprintf(" This is where each.key is %s.", hcltext.Literal(key))
			}
			return
		}
	}
}

func (p *parser) host(name string, block *hcl.Block, content *hcl.BodyContent, defaults access) {
	attrs, at := content.Attributes, block.LabelRanges[0]
	p.budget.Allow(len(p.hosts))
	if decode(p.scope, attrs["name"], &name) {
		at = attrs["name"].Expr.Range()
	}
	if _, taken := p.access[name]; taken {
		p.fail(block.DefRange, "Duplicate name",
			fmt.Sprintf("There is already a host named %q. Rename one of them.", name))
		return
	}
	p.report(checkName(name, at))
	host := Host{Name: name, Address: name}
	if decode(p.scope, attrs["address"], &host.Address) {
		at = attrs["address"].Expr.Range()
	}
	var ok bool
	host.Address, ok = bareAddress(host.Address)
	if !ok {
		p.fail(at, "Invalid address",
			"Give only a name or an IP address. The port goes in port, and the user in the ssh block.")
	}
	decode(p.scope, attrs["groups"], &host.Groups)
	host.Vars.Value, host.Withheld = p.vars(attrs["vars"])
	host.Changed = p.changedVars(host.Vars.Value, attrs["vars"])

	own := p.ssh(defaults, content.Blocks)
	own.Address = host.Address
	p.port(attrs["port"], &own.Port)
	p.access[host.Name] = own
	p.hosts = append(p.hosts, host)
}

func (p *parser) port(attr *hcl.Attribute, port *int) {
	if decode(p.scope, attr, port) {
		_, diags := parsePort(strconv.Itoa(*port), attr.Expr.Range())
		p.report(diags)
	}
}

// vars also names those that are sensitive.
func (p *parser) vars(attr *hcl.Attribute) (_ cty.Value, sensitive []string) {
	value, ok := p.value(attr)
	if !ok {
		return cty.EmptyObjectVal, nil
	}
	if diags := p.budget.Copy(value, attr.Expr.Range()); diags != nil {
		p.report(diags)
		return cty.EmptyObjectVal, nil
	}
	value, marks := value.Unmark()
	if value.IsNull() || !isMap(value) {
		p.fail(attr.Expr.Range(), "Invalid vars", `Give a map, such as { private_ip = "10.0.0.11" }.`)
		return cty.EmptyObjectVal, nil
	}
	vars := value.AsValueMap()
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		plain, marked := vars[name].WithMarks(marks).UnmarkDeepWithPaths()
		vars[name] = asStored(plain)
		if len(marked) == 0 {
			continue
		}
		sensitive = append(sensitive, name)
		for path, part := range cty.DeepValues(plain) {
			if text, ok := ansible.Text(part); ok && slices.ContainsFunc(marked, func(m cty.PathValueMarks) bool {
				return path.HasPrefix(m.Path)
			}) {
				p.secrets = append(p.secrets, text)
			}
		}
	}
	return cty.ObjectVal(vars), sensitive
}

// changedVars lists the vars whose text is not as it was written.
func (p *parser) changedVars(vars cty.Value, attr *hcl.Attribute) (changed []Unusable) {
	if len(p.ledger) == 0 {
		return nil
	}
	for name, value := range vars.Elements() {
		if err := p.ledger.Check(value); err != nil {
			changed = append(changed, Unusable{
				Name:   name.AsString(),
				Reason: errors.Unwrap(err).Error(),
				At:     attr.Expr.Range(),
			})
		}
	}
	return changed
}

// asStored gives a value the types that it has after a journal has held it as JSON, so that a resumed run sees the
// same.
func asStored(value cty.Value) cty.Value {
	switch {
	case value.IsNull():
		return cty.NullVal(cty.DynamicPseudoType)
	case !value.CanIterateElements():
		return value
	case isMap(value):
		entries := value.AsValueMap()
		for name, entry := range entries {
			entries[name] = asStored(entry)
		}
		return cty.ObjectVal(entries)
	}
	items := value.AsValueSlice()
	for i, item := range items {
		items[i] = asStored(item)
	}
	return cty.TupleVal(items)
}

func isMap(value cty.Value) bool {
	return value.Type().IsObjectType() || value.Type().IsMapType()
}
