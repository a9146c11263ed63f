package functions

import (
	"errors"
	"io/fs"
	"maps"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Use is what a file is read for.
type Use int

// The uses.
const (
	AsText Use = iota
	AsTemplate
	ForPresence // the content is not looked at
)

// Reading makes a reader for [Files] of one that has no interest in the use.
func Reading(read func(path string) ([]byte, error)) func(string, Use) ([]byte, error) {
	return func(path string, _ Use) ([]byte, error) { return read(path) }
}

// Files returns the functions that read files on the controller. The error of
// read wraps [fs.ErrNotExist] for a file that is not there.
func Files(read func(path string, use Use) ([]byte, error)) map[string]function.Function {
	text := func(path string, use Use) (string, error) {
		content, err := read(path, use)
		file := hcltext.NewFile(path, content)
		if err == nil && !utf8.ValidString(file.Text) {
			err = errors.New(path + " is not text in UTF-8 or UTF-16")
		}
		return file.Text, err
	}
	plain := map[string]function.Function{
		"file": ofStrings(cty.String, func(args []string) (cty.Value, error) {
			content, err := text(args[0], AsText)
			return cty.StringVal(content), err
		}, "path"),
		"fileexists": ofStrings(cty.Bool, func(args []string) (cty.Value, error) {
			_, err := read(args[0], ForPresence)
			if errors.Is(err, fs.ErrNotExist) {
				return cty.False, nil
			}
			return cty.True, err
		}, "path"),
	}
	inTemplates := All()
	maps.Copy(inTemplates, plain)
	plain["templatefile"] = templateFile(text, inTemplates)
	return plain
}

func templateFile(text func(string, Use) (string, error), functions map[string]function.Function) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "path", Type: cty.String}, {Name: "variables", Type: cty.DynamicPseudoType, AllowUnknown: true, AllowDynamicType: true}},
		Type:   function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			path, variables := args[0].AsString(), args[1]
			if ty := variables.Type(); !ty.IsMapType() && !ty.IsObjectType() && ty != cty.DynamicPseudoType {
				return cty.NilVal, function.NewArgErrorf(1, "give a map, such as { port = 80 }")
			}
			source, err := text(path, AsTemplate)
			if err != nil {
				return cty.NilVal, err
			}
			template, diags := hcltext.File{Name: path, Text: source}.ParseTemplate()
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			if !variables.IsKnown() { // it has been read all the same, so that the run keeps the text that was reviewed
				return cty.DynamicVal, nil
			}
			ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: functions}
			maps.Copy(ctx.Variables, variables.AsValueMap())
			result, diags := template.Value(ctx)
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			return result, nil
		},
	})
}
