package kube

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/yaml"

	"github.com/migrate/migrate/engine/kind"
)

// Object is the data on one object or, with no name, on all of a kind. With Fields it yields only those,
// so that a saved plan is not held to the rest, and the journal does not hear of it.
type Object struct {
	Reference
	Name     string            `arg:"name" doc:"Name of the object. Without a name, all objects of the kind are read."`
	Fields   map[string]string `arg:"fields" doc:"Keys of the fields to read, by names that you choose. If a value is a string of YAML, the key can address a field inside it."`
	Required bool              `arg:"required" doc:"Whether the object must exist."`

	Exists bool                         `out:"exists" doc:"Whether the object exists or, without a name, whether any does."`
	JSON   string                       `out:"json" doc:"Whole object as JSON, if fields is not set."`
	Values map[string]string            `out:"values" doc:"Values of the requested fields, as strings."`
	Items  map[string]map[string]string `out:"items" doc:"Values of the requested fields for each object, if name is not set."`
}

// ObjectKind defines the data "kube_object".
func ObjectKind() kind.Kind {
	return kind.Kind{
		Name: "kube_object",
		Data: &Object{Reference: Reference{APIVersion: "v1"}, Required: true},
		Summary: "Reads one Kubernetes object, or all objects of a kind. Prefer `fields` to `json`: a saved plan " +
			"goes stale if anything that was read changes, and the journal stores all of it. A Secret can be read " +
			"only through `fields`, and with `sensitive = true`.",
		Example: `data "kube_object" "nodes" {
  via    = group.control_plane[0]
  kind   = "Node"
  fields = { ready = "status.conditions[\"type=Ready\"].status" }
}
`,
	}
}

// Private implements kind.PrivateData. A whole object, or a container's environment, often holds a password.
func (o *Object) Private() bool {
	return o.JSON != "" || slices.ContainsFunc(slices.Collect(maps.Values(o.Fields)), mayHoldSecret)
}

// Read implements kind.Data.
func (o *Object) Read(ctx context.Context, req kind.Request) error {
	if fields := len(o.Fields) > 0; o.Kind == "Secret" && (fields || o.Name != "") && (!fields || !req.Sensitive) {
		return kind.Permanent(errors.New("name the fields of a Secret that you need, and set sensitive = true"))
	}
	if o.Name == "" {
		return o.readAll(ctx, req.Host)
	}
	found, err := o.fetch(ctx, req.Host, o.Name)
	o.Exists = err == nil
	if err != nil && (o.Required || !apierrors.IsNotFound(err)) {
		return err
	}
	if o.Exists && len(o.Fields) == 0 {
		for _, key := range []string{"managedFields", "resourceVersion"} {
			found.object, _ = field{{key: "metadata"}, {key: key}}.set(found.object, nil) // every object has metadata
		}
		o.JSON = string(found.object)
	}
	o.Values, err = o.pick(found.object)
	return err
}

func (o *Object) readAll(ctx context.Context, host kind.Reader) error {
	a, at, err := o.locate(ctx, host, "")
	if err != nil {
		return err
	}
	all, err := list[json.RawMessage](ctx, a, at, "")
	o.Exists = len(all) > 0
	o.Items = map[string]map[string]string{}
	for _, object := range all {
		name := plain(field{{key: "metadata"}, {key: "name"}}.get(object))
		if namespace := plain(field{{key: "metadata"}, {key: "namespace"}}.get(object)); namespace != o.Namespace {
			name = namespace + "/" + name
		}
		o.Items[name], err = o.pick(object)
		if err != nil {
			break
		}
	}
	return err
}

func (o *Object) pick(object json.RawMessage) (map[string]string, error) {
	values := map[string]string{}
	for name, key := range o.Fields {
		f, err := parseField(key)
		if err != nil {
			return nil, kind.Permanent(err)
		}
		value := object
		for i := range f {
			// A key may go on into the YAML that a string holds.
			if len(value) > 0 && value[0] == '"' {
				value, _ = yaml.YAMLToJSON([]byte(plain(value))) // other text has no fields
			}
			value = f[i : i+1].get(value)
		}
		values[name] = plain(value)
	}
	return values, nil
}
