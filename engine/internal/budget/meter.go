package budget

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// What the parts of an expression cost, in steps, besides the values that they handle.
const (
	stepsPerRound = 3 // of a loop
	stepsPerCall  = 8 // or operator
	stepsPerError = 20
)

// mostErrors is how many one part of an expression reports. A loop has one for each round.
const mostErrors = 20

// A meter stands in a copy of an expression's tree for one node, and pays for each evaluation of it. HCL does the
// evaluating.
type meter struct {
	hclsyntax.Expression
	budget *Budget
	steps  int

	used   bool   // the parent looks into the value, or holds on to it
	fresh  bool   // the value takes memory of its own
	gather int    // if not 0, the value is its operands' and this many more, and so need not be counted again
	source *meter // of a loop; the one operand that is no part of the value
	fixed  bool   // the value is the same in each round of every loop

	// then lets the parent pay for what it is about to do with the value.
	then func(cty.Value) cty.Value

	value cty.Value // the latest, if then remembers it
	size  int       // of the latest value, if used
	cost  int       // the steps that counting it took
}

// Value implements hcl.Expression.
func (m *meter) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	b := m.budget
	b.spend(m.steps)
	before := b.held
	value, diags := m.Expression.Value(ctx)
	operands := b.held - before
	b.held = before
	b.spend(0)

	if m.used {
		m.count(value, operands)
		b.hold(m.size)
	}
	if diags != nil {
		diags = diags[:min(len(diags), mostErrors)]
		m.payForErrors(diags)
	}
	if m.then != nil {
		value = m.then(value)
	}
	return value, diags
}

func (m *meter) count(value cty.Value, operands int) {
	b := m.budget
	switch {
	case m.gather > 0:
		m.size = m.gather + operands
		if m.source != nil {
			m.size -= m.source.size
		}
		b.spend(m.size)
	case m.fixed && m.size > 0:
		b.spend(m.cost)
	default:
		before := b.steps
		m.size = b.sizeOf(value)
		m.cost = b.steps - before
	}
	if m.fresh {
		b.made += m.size
	} else {
		b.made += max(m.gather, 1)
	}
}

func (m *meter) payForErrors(diags hcl.Diagnostics) {
	for _, diag := range diags {
		size := valuesPerMap + textSize(len(diag.Detail)) // it keeps the variables of its round
		m.budget.spend(stepsPerError + size)
		m.budget.hold(size)
	}
}

// metering makes the copy of a tree.
type metering struct {
	budget *Budget
	ctx    *hcl.EvalContext
	bound  []string // the variables of the loops around
}

// operand meters an expression whose value the parent looks into or holds on to.
func (g *metering) operand(expr hclsyntax.Expression) *meter {
	m := g.meter(expr)
	m.used = true
	return m
}

// converted meters an operand that the parent converts to a type.
func (g *metering) converted(expr hclsyntax.Expression, to cty.Type) *meter {
	m := g.operand(expr)
	if to != cty.DynamicPseudoType {
		m.then = func(value cty.Value) cty.Value { return g.budget.convertible(value, to) }
	}
	return m
}

// container meters an expression of whose value the parent only picks parts. What is merely referred to is free,
// so that a look-up in a large map is one step.
func (g *metering) container(expr hclsyntax.Expression) *meter {
	m := g.meter(expr)
	m.used = !isReference(expr)
	return m
}

func isReference(expr hclsyntax.Expression) bool {
	switch e := expr.(type) {
	case *hclsyntax.ScopeTraversalExpr, *hclsyntax.AnonSymbolExpr:
		return true
	case *hclsyntax.RelativeTraversalExpr:
		return isReference(e.Source)
	case *hclsyntax.IndexExpr:
		return isReference(e.Collection)
	}
	return false
}

func (g *metering) operands(exprs []hclsyntax.Expression) []hclsyntax.Expression {
	metered := make([]hclsyntax.Expression, len(exprs))
	for i, expr := range exprs {
		metered[i] = g.operand(expr)
	}
	return metered
}

func (g *metering) meter(expr hclsyntax.Expression) *meter {
	m := &meter{Expression: expr, budget: g.budget, steps: 1}
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		return g.meter(e.Expression)
	case *hclsyntax.TemplateWrapExpr:
		return g.meter(e.Wrapped)
	case *hclsyntax.LiteralValueExpr:
		m.fixed = true
	case *hclsyntax.ScopeTraversalExpr:
		m.fixed = !slices.Contains(g.bound, e.Traversal.RootName())
		m.steps = g.traversal(e.Traversal) + len(g.bound)/8
	case *hclsyntax.RelativeTraversalExpr:
		c := *e
		c.Source = g.container(e.Source)
		m.Expression = &c
		m.steps = g.traversal(e.Traversal)
	case *hclsyntax.IndexExpr:
		m.Expression = g.index(*e)
	case *hclsyntax.SplatExpr:
		c := *e
		c.Source = g.source(e.Source)
		c.Each = g.operand(e.Each)
		m.Expression = &c
	case *hclsyntax.TupleConsExpr:
		c := *e
		c.Exprs = g.operands(e.Exprs)
		m.Expression, m.gather = &c, 1
	case *hclsyntax.ObjectConsExpr:
		m.Expression = g.object(*e)
		m.gather = valuesPerMap
	case *hclsyntax.ObjectConsKeyExpr:
		// HCL tells a bare name, such as a or null, by its type. So that stays as it is.
		_, isTraversal := e.Wrapped.(*hclsyntax.ScopeTraversalExpr)
		if !isTraversal && hcl.ExprAsKeyword(e.Wrapped) == "" {
			return g.meter(e.Wrapped)
		}
	case *hclsyntax.ForExpr:
		g.loop(m, *e)
	case *hclsyntax.TemplateExpr:
		c := *e
		c.Parts = g.operands(e.Parts)
		m.Expression = &c
		m.fresh = true
		m.steps = stepsPerRound
	case *hclsyntax.TemplateJoinExpr:
		m.Expression = &hclsyntax.TemplateJoinExpr{Tuple: g.operand(e.Tuple)}
		m.fresh = true
	case *hclsyntax.ConditionalExpr:
		m.Expression = g.conditional(*e)
		m.fresh = true
		m.steps = stepsPerCall
	case *hclsyntax.UnaryOpExpr:
		c := *e
		c.Val = g.converted(e.Val, e.Op.Impl.Params()[0].Type)
		m.Expression = &c
		m.steps = stepsPerCall
	case *hclsyntax.BinaryOpExpr:
		c, ty := *e, e.Op.Impl.Params()[0].Type
		c.LHS = g.converted(e.LHS, ty)
		c.RHS = g.converted(e.RHS, ty)
		m.Expression = &c
		m.steps = stepsPerCall
	case *hclsyntax.FunctionCallExpr:
		m.Expression = g.call(*e)
		m.fresh = true
		m.steps = stepsPerCall
	}
	return m
}

// traversal checks the keys that are written out, and returns the steps that it takes.
func (g *metering) traversal(traversal hcl.Traversal) int {
	steps := (len(traversal) + 1) / 2
	for _, step := range traversal {
		if index, ok := step.(hcl.TraverseIndex); ok {
			steps += g.budget.sizeOf(index.Key)
		}
	}
	return steps
}

func (g *metering) index(e hclsyntax.IndexExpr) hclsyntax.Expression {
	collection, key := g.container(e.Collection), g.operand(e.Key)
	collection.then = collection.remember
	key.then = func(value cty.Value) cty.Value {
		if ty := collection.value.Type(); ty.IsListType() || ty.IsTupleType() {
			g.budget.payForConversion(value, cty.Number)
		}
		return value
	}
	e.Collection = collection
	e.Key = key
	return &e
}

func (m *meter) remember(value cty.Value) cty.Value {
	m.value = value
	return value
}

func (g *metering) object(e hclsyntax.ObjectConsExpr) hclsyntax.Expression {
	e.Items = slices.Clone(e.Items)
	for i, item := range e.Items {
		e.Items[i] = hclsyntax.ObjectConsItem{KeyExpr: g.operand(item.KeyExpr), ValueExpr: g.operand(item.ValueExpr)}
	}
	return &e
}

// source meters what a loop goes over, which is sorted first if it is a set.
func (g *metering) source(expr hclsyntax.Expression) *meter {
	m := g.container(expr)
	m.then = func(value cty.Value) cty.Value {
		if value.Type().IsSetType() && !m.used {
			g.budget.sizeOf(value)
		}
		return value
	}
	return m
}

func (g *metering) loop(m *meter, e hclsyntax.ForExpr) {
	m.Expression = &e
	m.source = g.source(e.CollExpr)
	m.gather = 1
	e.CollExpr = m.source

	outer := g.bound
	g.bound = append(slices.Clip(outer), e.KeyVar, e.ValVar)
	body := g.operand(e.ValExpr)
	body.steps += stepsPerRound
	e.ValExpr = body
	if e.KeyExpr != nil {
		e.KeyExpr = g.operand(e.KeyExpr)
		m.gather = valuesPerMap
	}
	if e.CondExpr != nil {
		condition := g.meter(e.CondExpr)
		condition.steps += stepsPerRound
		// HCL lists the marks of every round, even of one that yields nothing.
		condition.then = func(value cty.Value) cty.Value {
			if value.IsMarked() {
				g.budget.hold(valuesPerMap)
			}
			return value
		}
		e.CondExpr = condition
	}
	g.bound = outer
}

// conditional pays for finding one type for both results. HCL evaluates both, the true one first.
func (g *metering) conditional(e hclsyntax.ConditionalExpr) hclsyntax.Expression {
	whenTrue := g.operand(e.TrueResult)
	whenFalse := g.operand(e.FalseResult)
	whenTrue.then = whenTrue.remember
	whenFalse.then = func(value cty.Value) cty.Value {
		a, b := whenTrue.value.Type(), value.Type()
		if isCompound(a) && a != cty.DynamicPseudoType && b != cty.DynamicPseudoType {
			g.budget.payForUnifying([]cty.Type{a, b})
		}
		return value
	}
	e.Condition = g.operand(e.Condition)
	e.TrueResult = whenTrue
	e.FalseResult = whenFalse
	return &e
}
