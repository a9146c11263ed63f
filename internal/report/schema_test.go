package report

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// The schemas are open to new fields, so validation alone would not notice one that they lack.
func TestSchemasHaveExactlyTheFieldsOfTheTypes(t *testing.T) {
	for name, value := range map[string]reflect.Type{
		"plan":       reflect.TypeFor[PlanValue](),
		"status":     reflect.TypeFor[StatusValue](),
		"runs":       reflect.TypeFor[runsValue](),
		"diagnosis":  reflect.TypeFor[diagnosisValue](),
		"validation": reflect.TypeFor[validationValue](),
		"topics":     reflect.TypeFor[topicsValue](),
		"report":     reflect.TypeFor[recordValue](),
		"prune":      reflect.TypeFor[holdingsValue](),
		"inventory":  reflect.TypeFor[inventoryValue](),
	} {
		schema, err := jsonschema.NewCompiler().Compile("../../docs/schema/" + name + ".json")
		if err != nil {
			t.Fatal(err)
		}
		compareFields(t, name, value, schema)
	}
}

func compareFields(t *testing.T, path string, value reflect.Type, schema *jsonschema.Schema) {
	t.Helper()
	switch {
	case value.Kind() == reflect.Pointer:
		compareFields(t, path, value.Elem(), schema)
	case value.Kind() == reflect.Slice:
		compareFields(t, path+"[]", value.Elem(), schema.Items2020)
	case value.Kind() == reflect.Struct && value != reflect.TypeFor[time.Time]():
		properties, required := flatten(schema)
		for _, field := range reflect.VisibleFields(value) {
			name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch {
			case field.Anonymous || !field.IsExported() || name == "-":
			case properties[name] == nil:
				t.Errorf("the schema lacks %s.%s", path, name)
			case options == "" && !slices.Contains(required, name):
				t.Errorf("%s.%s is always written, and should be required", path, name)
			default:
				compareFields(t, path+"."+name, field.Type, properties[name])
			}
			delete(properties, name)
		}
		for name := range properties {
			t.Errorf("%s.%s is never written", path, name)
		}
	}
}

func flatten(schema *jsonschema.Schema) (properties map[string]*jsonschema.Schema, required []string) {
	properties = map[string]*jsonschema.Schema{}
	if schema == nil {
		return properties, nil
	}
	maps.Copy(properties, schema.Properties)
	for _, base := range append([]*jsonschema.Schema{schema.Ref}, schema.AllOf...) {
		more, needed := flatten(base)
		maps.Copy(properties, more)
		required = append(required, needed...)
	}
	return properties, append(required, schema.Required...)
}
