package ansible

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// An expression is compiled Jinja. Only a part of Jinja is known, and the rest is refused by name: a general engine
// would not say which values a result was made of, or tell a missing variable from a fact that Ansible gathers.
type expression func(*scope) (cty.Value, error)

func constant(value cty.Value) expression {
	return func(*scope) (cty.Value, error) { return value, nil }
}

// unsupported takes words that quote no value.
func unsupported(what string) error {
	return fmt.Errorf("holds Jinja that migrate does not evaluate: %s", what)
}

// compile returns the expression for a text with {{ }} in it. One that is the whole text keeps its type.
func compile(text string) expression {
	p := &parser{rest: text}
	var parts []expression
	for p.rest != "" && p.err == nil {
		opening := jinja.FindStringIndex(p.rest)
		switch {
		case opening == nil:
			parts = append(parts, constant(cty.StringVal(p.rest)))
			p.rest = ""
		case opening[0] > 0:
			parts = append(parts, constant(cty.StringVal(p.rest[:opening[0]])))
			p.rest = p.rest[opening[0]:]
		case p.take("{{"):
			parts = append(parts, p.conditional())
			p.expect("}}")
		default:
			p.fail("a {% statement %} or a {# comment #}")
		}
	}
	switch {
	case p.err != nil:
		return func(*scope) (cty.Value, error) { return cty.NilVal, p.err }
	case len(parts) == 1:
		return parts[0]
	}
	return applied(concatenate, parts...)
}

// parser has a method for each level of Jinja's precedence, from the lowest. After an error, no token is next.
type parser struct {
	rest   string
	tokens int
	err    error
}

// maxTokens bounds a text, and so how deeply its expressions are nested.
const maxTokens = 2000

var (
	token = regexp.MustCompile(`^\s*([A-Za-z_]\w*|[0-9]+|'[^'\\]*'|"[^"\\]*"|\{\{|\}\}|==|!=|\S)`)
	word  = regexp.MustCompile(`^[A-Za-z_]\w*$`)
)

func (p *parser) fail(what string) {
	if p.err == nil {
		p.err = unsupported(what)
	}
}

func (p *parser) peek() string {
	match := token.FindStringSubmatch(p.rest)
	if match == nil || p.err != nil {
		return ""
	}
	return match[1]
}

func (p *parser) next() string {
	next := p.peek()
	_, p.rest, _ = strings.Cut(p.rest, next)
	p.tokens++
	if p.tokens > maxTokens {
		p.fail(fmt.Sprintf("more than %d words and signs", maxTokens))
	}
	return next
}

func (p *parser) take(wanted string) bool {
	return p.peek() == wanted && p.next() == wanted
}

func (p *parser) expect(wanted string) {
	if !p.take(wanted) {
		p.unexpected(p.peek())
	}
}

func (p *parser) unexpected(found string) {
	switch {
	case found == "":
		p.fail("an expression that is not closed")
	case found == "'" || found == `"`:
		p.fail("a string that has a backslash, or no end")
	case len(found) == 1 && strings.ContainsAny(found, "-*/%<>=:{("):
		p.fail("the sign " + found + " in that place")
	default:
		p.fail("unknown syntax")
	}
}

func (p *parser) conditional() expression {
	then := p.disjunction()
	if !p.take("if") {
		return then
	}
	condition := p.disjunction()
	if !p.take("else") {
		p.fail("if without else")
		return nil
	}
	otherwise := p.conditional()
	return func(s *scope) (cty.Value, error) {
		value, err := condition(s)
		switch {
		case err != nil:
			return cty.NilVal, err
		case truthy(value):
			return then(s)
		}
		return otherwise(s)
	}
}

func (p *parser) disjunction() expression { return p.logical("or", p.conjunction) }

func (p *parser) conjunction() expression { return p.logical("and", p.negation) }

// logical reads "and" or "or", whose value is that of the operand that settles it.
func (p *parser) logical(operator string, operand func() expression) expression {
	left := operand()
	if !p.take(operator) {
		return left
	}
	right := p.logical(operator, operand)
	return func(s *scope) (cty.Value, error) {
		value, err := left(s)
		if err != nil || truthy(value) == (operator == "or") {
			return value, err
		}
		return right(s)
	}
}

func (p *parser) negation() expression {
	if p.take("not") {
		return applied(negate, p.negation())
	}
	left := p.sum()
	switch {
	case p.take("=="):
		return applied(equal, left, p.sum())
	case p.take("!="):
		return applied(negate, applied(equal, left, p.sum()))
	case p.take("in"):
		return applied(within, left, p.sum())
	case p.take("not"):
		p.expect("in")
		return applied(negate, applied(within, left, p.sum()))
	}
	return left
}

func (p *parser) sum() expression {
	result := p.concatenation()
	for p.take("+") {
		result = applied(add, result, p.concatenation())
	}
	return result
}

func (p *parser) concatenation() expression {
	result := p.filtered()
	for p.take("~") {
		result = applied(concatenate, result, p.filtered())
	}
	return result
}

func (p *parser) filtered() expression {
	result := p.accessed()
	for {
		switch {
		case p.take("|"):
			result = p.filter(result)
		case p.take("is"):
			result = p.test(result)
		default:
			return result
		}
	}
}

func (p *parser) filter(input expression) expression {
	name := p.next()
	for p.take(".") {
		name += "." + p.next()
	}
	var args []expression
	if p.take("(") {
		args = p.items(")")
	}
	name = ShortName(name)
	if (name == "default" || name == "d") && len(args) > 0 && len(args) < 3 {
		return orDefault(input, args)
	}
	known, ok := filters[name]
	if !ok {
		p.fail("the filter " + name)
	} else if len(args) < known.fewest || len(args) > known.most {
		p.fail(fmt.Sprintf("the filter %s with %d arguments", name, len(args)))
	}
	return applied(known.apply, append([]expression{input}, args...)...)
}

// orDefault is the filter default. A second argument that is true has it replace an empty value too.
func orDefault(input expression, args []expression) expression {
	return func(s *scope) (cty.Value, error) {
		value, err := input(s)
		if isUndefined(err) {
			return args[0](s)
		}
		if err != nil || len(args) == 1 || truthy(value) {
			return value, err
		}
		alsoEmpty, err := args[1](s)
		if err != nil || !truthy(alsoEmpty) {
			return value, err
		}
		return args[0](s)
	}
}

func (p *parser) test(input expression) expression {
	negated := p.take("not")
	name := p.next()
	if name != "defined" && name != "undefined" {
		p.fail("a test other than defined and undefined")
	}
	wantsValue := (name == "defined") != negated
	return func(s *scope) (cty.Value, error) {
		_, err := input(s)
		if err != nil && !isUndefined(err) {
			return cty.NilVal, err
		}
		return cty.BoolVal((err == nil) == wantsValue), nil
	}
}

func (p *parser) accessed() expression {
	result := p.primary()
	for key := p.accessor(); key != nil; key = p.accessor() {
		if p.take("(") {
			result = applied(callMethod, append([]expression{key, result}, p.items(")")...)...)
		} else {
			result = applied(index, result, key)
		}
	}
	return result
}

// accessor returns the key in .KEY or [KEY], or nil if neither is next.
func (p *parser) accessor() expression {
	switch {
	case p.take("."):
		if word.MatchString(p.peek()) {
			return constant(cty.StringVal(p.next()))
		}
		return p.number("")
	case p.take("["):
		defer p.expect("]")
		if p.take("-") {
			return p.number("-")
		}
		return p.conditional()
	}
	return nil
}

func (p *parser) number(sign string) expression {
	digits := p.next()
	value, err := cty.ParseNumberVal(sign + digits)
	if err != nil || strings.Trim(digits, "0123456789") != "" {
		p.unexpected(digits)
	}
	return constant(value)
}

func (p *parser) items(end string) (items []expression) {
	for p.err == nil && !p.take(end) {
		items = append(items, p.conditional())
		if !p.take(",") {
			p.expect(end)
			break
		}
	}
	return items
}

func (p *parser) primary() expression {
	switch next := p.peek(); {
	case p.take("("):
		defer p.expect(")")
		return p.conditional()
	case p.take("["):
		return applied(func(_ *scope, items []cty.Value) (cty.Value, error) {
			return cty.TupleVal(items), nil
		}, p.items("]")...)
	case len(next) > 1 && (next[0] == '\'' || next[0] == '"'):
		return constant(cty.StringVal(p.next()[1 : len(next)-1]))
	case word.MatchString(next):
		return p.named(p.next())
	}
	number := p.number("")
	if strings.HasPrefix(p.rest, ".") {
		p.fail("a fraction")
	}
	return number
}

func (p *parser) named(name string) expression {
	switch name {
	case "true", "True":
		return constant(cty.True)
	case "false", "False":
		return constant(cty.False)
	case "none", "None":
		return constant(cty.NullVal(cty.DynamicPseudoType))
	case "lookup":
		p.expect("(")
		return applied(lookup, p.items(")")...)
	case "hostvars":
		host := p.accessor()
		variable := p.accessor()
		if variable == nil || p.peek() == "(" {
			p.fail("hostvars other than as hostvars[HOST][NAME]")
		}
		return applied(hostVariable, host, variable)
	}
	if p.peek() == "(" {
		p.fail("the function " + name)
	}
	return func(s *scope) (cty.Value, error) { return s.variable(s.host, name, false) }
}

// An operation computes a value from others.
type operation func(s *scope, args []cty.Value) (cty.Value, error)

func applied(apply operation, operands ...expression) expression {
	return func(s *scope) (cty.Value, error) {
		args := make([]cty.Value, len(operands))
		for i, operand := range operands {
			value, err := operand(s)
			if err != nil {
				return cty.NilVal, err
			}
			args[i] = value
		}
		return apply(s, args)
	}
}

var errType = errors.New("holds Jinja that gives an operator or a filter a value of a type that migrate does not " +
	"take there")
