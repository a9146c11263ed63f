package schema

import (
	"reflect"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// credential is implemented by kind.Credential.
type credential interface{ OnlyGivesAccess() }

// WithoutCredentials returns a value for the field with each credential in it blank, and no longer marked.
func (f Field) WithoutCredentials(value cty.Value) cty.Value {
	if !value.ContainsMarked() {
		return value
	}
	value, marks := value.UnmarkDeepWithPaths()
	marks = slices.DeleteFunc(marks, func(m cty.PathValueMarks) bool { return isCredential(f.goType, m.Path) })
	value, _ = cty.Transform(value, func(path cty.Path, part cty.Value) (cty.Value, error) { // which does not fail
		if part.IsKnown() && isCredential(f.goType, path) {
			return cty.StringVal(""), nil
		}
		return part, nil
	})
	return value.MarkWithPaths(marks)
}

// isCredential reports whether a path into a value of a type leads to one.
func isCredential(t reflect.Type, path cty.Path) bool {
	switch {
	case t.Kind() == reflect.Pointer:
		return isCredential(t.Elem(), path)
	case len(path) == 0:
		return t.Implements(reflect.TypeFor[credential]())
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Map:
		return isCredential(t.Elem(), path[1:])
	case t.Kind() != reflect.Struct:
		return false
	}
	return slices.ContainsFunc(reflect.VisibleFields(t), func(field reflect.StructField) bool {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		return name == nameOf(path[0]) && isCredential(field.Type, path[1:])
	})
}

// nameOf returns the attribute or the key that a step leads to.
func nameOf(step cty.PathStep) string {
	if attribute, ok := step.(cty.GetAttrStep); ok {
		return attribute.Name
	}
	if key := step.(cty.IndexStep).Key; key.Type() == cty.String {
		return key.AsString()
	}
	return ""
}
