package budget

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// A call pays for a function before it runs, when HCL has evaluated the last argument.
type call struct {
	budget   *Budget
	name     string
	params   []function.Parameter
	variadic *function.Parameter
	expands  bool // the last argument stands for its elements
	args     []cty.Value
}

func (g *metering) call(e hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	f, exists := lookUp(g.ctx, e.Name)
	if !exists {
		return &e // HCL evaluates no argument of it
	}
	c := &call{budget: g.budget, name: e.Name, params: f.Params(), variadic: f.VarParam(), expands: e.ExpandFinal}
	c.args = make([]cty.Value, len(e.Args))
	args := make([]hclsyntax.Expression, len(e.Args))
	for i, arg := range e.Args {
		m := g.operand(arg)
		if !c.typeOf(i).IsCapsuleType() { // try and can take the expression itself
			m.then = func(value cty.Value) cty.Value { return c.take(i, value, m.size) }
		}
		args[i] = m
	}
	e.Args = args
	return &e
}

func lookUp(ctx *hcl.EvalContext, name string) (function.Function, bool) {
	for ; ctx != nil; ctx = ctx.Parent() {
		if f, exists := ctx.Functions[name]; exists {
			return f, true
		}
	}
	return function.Function{}, false
}

// typeOf returns the type that an argument is converted to, by HCL or by the function.
func (c *call) typeOf(i int) cty.Type {
	switch c.name {
	case "tonumber":
		return cty.Number
	case "tolist", "setproduct":
		return cty.List(cty.DynamicPseudoType)
	case "toset":
		return cty.Set(cty.DynamicPseudoType)
	case "tomap":
		return cty.Map(cty.DynamicPseudoType)
	}
	switch {
	case i < len(c.params):
		return c.params[i].Type
	case c.variadic != nil:
		return c.variadic.Type
	}
	return cty.DynamicPseudoType
}

func (c *call) take(i int, value cty.Value, size int) cty.Value {
	c.budget.spend(size) // cty goes through it twice more, for its marks
	last := len(c.args) - 1
	if c.expands && i == last { // HCL evaluates this one first
		c.args[i] = value
	} else {
		c.args[i] = c.budget.convertible(value, c.typeOf(i))
	}
	if c.expands && last > 0 {
		last--
	}
	if i == last {
		c.pay()
	}
	return c.args[i]
}

func (c *call) pay() {
	args := c.args
	if c.expands {
		last := len(args) - 1
		more, _ := args[last].Unmark()
		if !isSequence(more) {
			return
		}
		args = append(args[:last:last], more.AsValueSlice()...)
		for i := last; i < len(args); i++ {
			c.budget.payForConversion(args[i], c.typeOf(i))
		}
	}
	c.budget.spend(times(len(args), len(args)) / pairsPerStep) // cty copies all arguments for each that is marked
	if len(args) >= len(c.params) {
		c.budget.payForResult(c.name, args)
	}
}

func isSequence(value cty.Value) bool {
	ty := value.Type()
	return value.IsKnown() && !value.IsNull() && (ty.IsListType() || ty.IsSetType() || ty.IsTupleType())
}
