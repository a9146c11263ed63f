// Package functions holds the functions that expressions can call. Names and
// meanings are Terraform's, where it has one.
package functions

import (
	"path"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/tryfunc"
	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/migrate/migrate/internal/shell"
)

type mark string

// Sensitive marks a secret.
const Sensitive mark = "sensitive"

// Private marks what its source keeps from other users, and nobody has declared to be a secret or not.
const Private mark = "private"

// pure returns the functions that need no [Scope].
// One whose result or work can be far larger than its arguments needs a price in package budget.
func pure() map[string]function.Function {
	return map[string]function.Function{
		"can": tryfunc.CanFunc, "try": tryfunc.TryFunc,
		"sensitive": marking(true), "nonsensitive": marking(false),

		"tobool":   stdlib.MakeToFunc(cty.Bool),
		"tonumber": stdlib.MakeToFunc(cty.Number),
		"tostring": stdlib.MakeToFunc(cty.String),
		"tolist":   stdlib.MakeToFunc(cty.List(cty.DynamicPseudoType)),
		"tomap":    stdlib.MakeToFunc(cty.Map(cty.DynamicPseudoType)),
		"toset":    stdlib.MakeToFunc(cty.Set(cty.DynamicPseudoType)),

		"abs": stdlib.AbsoluteFunc, "ceil": stdlib.CeilFunc, "floor": stdlib.FloorFunc,
		"max": stdlib.MaxFunc, "min": stdlib.MinFunc, "parseint": stdlib.ParseIntFunc,

		"chomp": stdlib.ChompFunc, "format": stdlib.FormatFunc, "formatlist": stdlib.FormatListFunc,
		"indent": stdlib.IndentFunc, "join": stdlib.JoinFunc, "lower": stdlib.LowerFunc, "upper": stdlib.UpperFunc,
		"regex": stdlib.RegexFunc, "regexall": stdlib.RegexAllFunc, "replace": replace(),
		"split": stdlib.SplitFunc, "substr": stdlib.SubstrFunc, "trim": stdlib.TrimFunc,
		"trimprefix": stdlib.TrimPrefixFunc, "trimsuffix": stdlib.TrimSuffixFunc, "trimspace": stdlib.TrimSpaceFunc,
		"startswith":  predicate(strings.HasPrefix),
		"endswith":    predicate(strings.HasSuffix),
		"strcontains": predicate(strings.Contains),
		"title":       stdlib.TitleFunc, "basename": transform(path.Base), "dirname": transform(path.Dir),

		"alltrue": quantifier(true), "anytrue": quantifier(false), "coalesce": coalesce(), "length": length(),
		"coalescelist": stdlib.CoalesceListFunc, "compact": stdlib.CompactFunc, "concat": stdlib.ConcatFunc,
		"contains": stdlib.ContainsFunc, "distinct": distinct(), "element": stdlib.ElementFunc,
		"flatten": stdlib.FlattenFunc, "keys": stdlib.KeysFunc, "lookup": lookup(), "merge": stdlib.MergeFunc,
		"range":           stdlib.RangeFunc,
		"reverse":         stdlib.ReverseListFunc,
		"slice":           stdlib.SliceFunc,
		"sort":            stdlib.SortFunc,
		"setintersection": stdlib.SetIntersectionFunc,
		"setsubtract":     stdlib.SetSubtractFunc,
		"setunion":        stdlib.SetUnionFunc,
		"values":          stdlib.ValuesFunc,
		"zipmap":          stdlib.ZipmapFunc,
		"chunklist":       stdlib.ChunklistFunc,
		"setproduct":      stdlib.SetProductFunc,
		"one":             ofList(one),
		"sum":             ofList(sum),
		"index":           ofList(index, function.Parameter{Name: "value", Type: cty.DynamicPseudoType}),

		"jsonencode": stdlib.JSONEncodeFunc, "yamlencode": ctyyaml.YAMLEncodeFunc, "csvdecode": stdlib.CSVDecodeFunc,
		"shellquote": transform(shell.Quote),

		"cidrcontains": ofStrings(cty.Bool, cidrContains, "cidr", "address"),
		"cidrhost":     ofStrings(cty.String, cidrHost, "cidr", "number"),
		"cidrnetmask":  ofStrings(cty.String, cidrNetmask, "cidr"),
		"cidrsubnet":   ofStrings(cty.String, cidrSubnet, "cidr", "bits", "number"),
		"hostport":     ofStrings(cty.String, hostPort, "host", "port"),
		"parseip":      ofStrings(cty.String, parseIP, "address"),
		"urlhost":      ofStrings(cty.String, urlHost, "url"),
		"urlport":      ofStrings(cty.Number, urlPort, "url"),
		"urlwithhost":  ofStrings(cty.String, urlWithHost, "url", "host"),
	}
}

// ofStrings makes a function whose parameters are all strings.
func ofStrings(result cty.Type, compute func([]string) (cty.Value, error), names ...string) function.Function {
	spec := &function.Spec{
		Type: function.StaticReturnType(result),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			texts := make([]string, len(args))
			for i, arg := range args {
				texts[i] = arg.AsString()
			}
			return compute(texts)
		},
	}
	for _, name := range names {
		spec.Params = append(spec.Params, function.Parameter{Name: name, Type: cty.String})
	}
	return function.New(spec)
}

func transform(f func(string) string) function.Function {
	return ofStrings(cty.String, func(args []string) (cty.Value, error) {
		return cty.StringVal(f(args[0])), nil
	}, "text")
}

func predicate(f func(text, part string) bool) function.Function {
	return ofStrings(cty.Bool, func(args []string) (cty.Value, error) {
		return cty.BoolVal(f(args[0], args[1])), nil
	}, "text", "part")
}

// replace takes what it looks for as a regular expression if that is between slashes.
func replace() function.Function {
	return ofStrings(cty.String, func(args []string) (cty.Value, error) {
		text := cty.StringVal(args[0])
		old := args[1]
		with := cty.StringVal(args[2])
		if len(old) > 1 && old[0] == '/' && old[len(old)-1] == '/' {
			return stdlib.RegexReplace(text, cty.StringVal(old[1:len(old)-1]), with)
		}
		return stdlib.Replace(text, cty.StringVal(old), with)
	}, "text", "old", "new")
}

func marking(sensitive bool) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{
			{
				Name:             "value",
				Type:             cty.DynamicPseudoType,
				AllowMarked:      true,
				AllowNull:        true,
				AllowUnknown:     true,
				AllowDynamicType: true,
			},
		},
		Type: func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			value, _ := args[0].UnmarkDeep()
			if sensitive {
				value = value.Mark(Sensitive)
			}
			return value, nil
		},
	})
}
