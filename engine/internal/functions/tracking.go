package functions

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Track makes the functions of text mark a result as [Sensitive] if it was computed from one of the secrets and no
// longer holds it, as with upper or sha256. It is for secrets that cannot carry the mark themselves: on a host's var,
// the mark would spread to all that is computed from the host's groups.
func Track(all map[string]function.Function, secrets []string) {
	if len(secrets) == 0 {
		return
	}
	for name, f := range all {
		params := f.Params()
		if len(params) == 0 || params[0].Type != cty.String {
			continue
		}
		all[name] = function.New(&function.Spec{
			Params:   params,
			VarParam: f.VarParam(),
			Type:     f.ReturnTypeForValues,
			Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
				result, err := f.Call(args)
				if err == nil && disguises(result, args, secrets) {
					result = result.Mark(Sensitive)
				}
				return result, err
			},
		})
	}
}

func disguises(result cty.Value, args []cty.Value, secrets []string) bool {
	given := textsIn(cty.TupleVal(slices.DeleteFunc(slices.Clone(args), func(arg cty.Value) bool {
		return arg.Type() != cty.String
	})))
	made := textsIn(result)
	return made != "" && slices.ContainsFunc(secrets, func(secret string) bool {
		return strings.Contains(given, secret) && !strings.Contains(made, secret)
	})
}

func textsIn(value cty.Value) string {
	plain, _ := value.UnmarkDeep()
	var texts []string
	for _, part := range cty.DeepValues(plain) {
		if part.Type() == cty.String && part.IsKnown() && !part.IsNull() {
			texts = append(texts, part.AsString())
		}
	}
	return strings.Join(texts, "\x00")
}
