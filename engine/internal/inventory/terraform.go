package inventory

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/migrate/migrate/engine/internal/functions"
)

// isOutput reports whether a value is an entry of what terraform output -json prints.
func isOutput(value cty.Value) bool {
	ty := value.Type()
	return ty.IsObjectType() && ty.HasAttribute("value") && ty.HasAttribute("sensitive") &&
		ty.AttributeType("sensitive") == cty.Bool
}

// keepingSecrets has jsondecode mark the outputs that Terraform calls sensitive, and prints in clear all the same.
func keepingSecrets(decode function.Function) function.Function {
	return function.New(&function.Spec{
		Params: decode.Params(),
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			decoded, err := decode.Call(args)
			if err != nil {
				return cty.NilVal, err
			}
			return cty.Transform(decoded, func(_ cty.Path, part cty.Value) (cty.Value, error) {
				if !isOutput(part) || !part.GetAttr("sensitive").RawEquals(cty.True) {
					return part, nil
				}
				fields := part.AsValueMap()
				fields["value"] = fields["value"].Mark(functions.Sensitive)
				return cty.ObjectVal(fields), nil
			})
		},
	})
}
