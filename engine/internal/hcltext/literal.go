package hcltext

import (
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

// Literal writes a known, unmarked value as HCL, on one line.
func Literal(value cty.Value) string {
	if value.IsNull() || !value.CanIterateElements() {
		return string(hclwrite.TokensForValue(value).Bytes())
	}
	isMap := value.Type().IsMapType() || value.Type().IsObjectType()
	var items []string
	for key, element := range value.Elements() {
		switch item := Literal(element); {
		case !isMap:
			items = append(items, item)
		case hclsyntax.ValidIdentifier(key.AsString()):
			items = append(items, key.AsString()+" = "+item)
		default:
			items = append(items, Literal(key)+" = "+item)
		}
	}
	switch {
	case !isMap:
		return "[" + strings.Join(items, ", ") + "]"
	case items == nil:
		return "{}"
	}
	return "{ " + strings.Join(items, ", ") + " }"
}
