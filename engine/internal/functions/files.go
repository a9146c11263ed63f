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
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Use is what a file is read for.
type Use int

// The uses.
const (
	AsText Use = iota
	AsTemplate
	ForPresence // the content is not looked at
)

// ErrUnknown is the error of a reader for a file whose text is to be unknown.
var ErrUnknown = errors.New("the file is not at hand")

// Reading makes a reader for a [Scope] of one that has no interest in the use.
func Reading(read func(path string) ([]byte, error)) func(string, Use) ([]byte, error) {
	return func(path string, _ Use) ([]byte, error) { return read(path) }
}

func (s Scope) read(path string, use Use) ([]byte, error) {
	if err := s.requireVerbatim(path); err != nil {
		return nil, err
	}
	return s.Read(path, use)
}

func (s Scope) text(path string, use Use) (hcltext.File, error) {
	content, err := s.read(path, use)
	file := hcltext.NewFile(path, content)
	if err == nil && !utf8.ValidString(file.Text) {
		err = errors.New(path + " is not text in UTF-8 or UTF-16. Save it as UTF-8")
	}
	return file, err
}

func (s Scope) file(args []string) (cty.Value, error) {
	file, err := s.text(args[0], AsText)
	if errors.Is(err, ErrUnknown) {
		return cty.UnknownVal(cty.String).Mark(Private), nil
	}
	if err != nil {
		return cty.NilVal, err
	}
	s.Ledger.Note(file.Name, verbatim.In(file.Text))
	if s.Private != nil && s.Private(args[0]) {
		return cty.StringVal(file.Text).Mark(Private), nil
	}
	return cty.StringVal(file.Text), nil
}

func (s Scope) fileExists(args []string) (cty.Value, error) {
	_, err := s.read(args[0], ForPresence)
	if errors.Is(err, fs.ErrNotExist) {
		return cty.False, nil
	}
	return cty.True, err
}

// templateFile gives a template the other functions, but not itself.
func (s Scope) templateFile(functions map[string]function.Function) function.Function {
	functions = maps.Clone(functions)
	return function.New(&function.Spec{
		Params: []function.Parameter{
			{Name: "path", Type: cty.String},
			{Name: "variables", Type: cty.DynamicPseudoType, AllowUnknown: true, AllowDynamicType: true},
		},
		Type: function.StaticReturnType(cty.DynamicPseudoType),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			path, variables := args[0].AsString(), args[1]
			if ty := variables.Type(); !ty.IsMapType() && !ty.IsObjectType() && ty != cty.DynamicPseudoType {
				return cty.NilVal, function.NewArgErrorf(1, "give a map, such as { port = 80 }")
			}
			source, err := s.text(path, AsTemplate)
			if errors.Is(err, ErrUnknown) {
				return cty.DynamicVal.Mark(Private), nil
			}
			if err == nil {
				err = s.Budget.Template(source.Text)
			}
			if err != nil {
				return cty.NilVal, err
			}
			template, diags := source.ParseTemplate()
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			s.Ledger.Note(path, source.TemplateChanges())
			if !variables.IsKnown() { // it has been read all the same, so that the run keeps the text that was reviewed
				return cty.DynamicVal, nil
			}
			ctx := &hcl.EvalContext{Variables: map[string]cty.Value{}, Functions: functions}
			maps.Copy(ctx.Variables, variables.AsValueMap())
			result, diags := s.Budget.Peek(template, ctx)
			if diags.HasErrors() {
				return cty.NilVal, diags
			}
			return result, nil
		},
	})
}
