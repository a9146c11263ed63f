package hcltext

import (
	"fmt"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/gohcl"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"

	"github.com/migrate/migrate/engine/internal/budget"
)

// Schema describes a body with the given optional arguments and blocks.
func Schema(arguments []string, blocks ...hcl.BlockHeaderSchema) *hcl.BodySchema {
	schema := &hcl.BodySchema{Blocks: blocks}
	for _, name := range arguments {
		schema.Attributes = append(schema.Attributes, hcl.AttributeSchema{Name: name})
	}
	return schema
}

// Constant decodes an argument that may refer to nothing into target. It
// leaves target alone if the argument is absent.
func Constant[T string | int | bool | []string](attr *hcl.Attribute, target *T) hcl.Diagnostics {
	if attr == nil {
		return nil
	}
	value, diags := ConstantValue(attr)
	if diags.HasErrors() {
		return diags
	}
	return Decode(budget.New(nil), value, attr.Expr.Range(), target)
}

// Decode stores an unmarked value in target.
func Decode[T string | int | bool | []string](
	b *budget.Budget, value cty.Value, at hcl.Range, target *T,
) hcl.Diagnostics {
	ty, _ := gocty.ImpliedType(target) // each of these has one
	value, diags := b.Convertible(value, ty, at)
	if diags.HasErrors() {
		return diags
	}
	return gohcl.DecodeExpression(hcl.StaticExpr(value, at), nil, target)
}

// ConstantValue evaluates an argument of any type that may refer to nothing.
func ConstantValue(attr *hcl.Attribute) (cty.Value, hcl.Diagnostics) {
	if references := attr.Expr.Variables(); len(references) > 0 {
		return cty.DynamicVal, Error(references[0].SourceRange(), "Constant required",
			fmt.Sprintf("%q cannot refer to anything. Write the value out, in quotes if it is text.", attr.Name))
	}
	return budget.New(nil).Value(attr.Expr, nil)
}

// Keyword is Constant for an argument that takes one of a few words.
func Keyword(attr *hcl.Attribute, target *string, words ...string) hcl.Diagnostics {
	if diags := Constant(attr, target); attr == nil || diags.HasErrors() {
		return diags
	}
	if slices.Contains(words, *target) {
		return nil
	}
	return Error(attr.Expr.Range(), "Invalid value",
		fmt.Sprintf("%q cannot be %q.%s", attr.Name, *target, Suggest(*target, words)))
}

// Require reports each of names that attrs lacks.
func Require(attrs hcl.Attributes, block hcl.Range, names ...string) (diags hcl.Diagnostics) {
	for _, name := range names {
		if attrs[name] == nil {
			diags = append(diags,
				Error(block, "Missing argument", fmt.Sprintf("This block needs the argument %q.", name))...)
		}
	}
	return diags
}
