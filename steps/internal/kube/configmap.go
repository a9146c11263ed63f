package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/undo"
)

// ConfigMap is the step that edits YAML which a ConfigMap holds under one key.
type ConfigMap struct {
	Access
	Namespace string                     `arg:"namespace,required" doc:"Namespace of the ConfigMap."`
	Name      string                     `arg:"name,required" doc:"Name of the ConfigMap."`
	Key       string                     `arg:"key,required" doc:"Key in the ConfigMap that contains the YAML."`
	Set       map[string]json.RawMessage `arg:"set" doc:"Values to set, by key. null deletes the key."`
	Add       map[string][]string        `arg:"add" doc:"Items that a list must contain, by key."`
	Remove    map[string][]string        `arg:"remove" doc:"Items that a list must not contain, by key."`

	fetched
}

// ConfigMapKind defines the step "kube_configmap".
func ConfigMapKind() kind.Kind {
	return kind.Kind{
		Name:  "kube_configmap",
		Step:  &ConfigMap{},
		Scope: kind.Resource,
		Summary: "Edits the YAML under a key of a ConfigMap, as the `yaml` step edits a file. Undo keeps changes " +
			"that others have made to other lines. The YAML is stored in the journal.",
		Example: configMapExample,
	}
}

const configMapExample = `step "kube_configmap" "proxy" {
  via       = group.control_plane[0]
  namespace = "kube-system"
  name      = "kube-proxy"
  key       = "config.conf"
  set       = { mode = "ipvs" }
}
`

var _ kind.Applier = (*ConfigMap)(nil)

type configMap struct{ Data map[string]string }

type textChange struct {
	Before string `json:"before"`
	After  string `json:"after"`
}

func (c *ConfigMap) subject() string {
	return fmt.Sprintf("%s in the ConfigMap %s/%s", c.Key, c.Namespace, c.Name)
}

// Plan implements kind.Step.
func (c *ConfigMap) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	c.fetched, err = (Reference{c.Access, "v1", "ConfigMap", c.Namespace}).fetch(ctx, req.Host, c.Name)
	if err != nil {
		return change, err
	}
	key := field{{key: "data"}, {key: c.Key}}
	if key.get(c.object) == nil {
		return change, fmt.Errorf("there is no %s. Check the key", c.subject())
	}
	now := plain(key.get(c.object))
	var text string
	if req.Direction == kind.Rollback {
		prior, err := undo.Decode[textChange](req.Prior)
		if err != nil {
			return change, err
		}
		var clean bool
		text, clean = prior.reverse(now)
		if !clean && !req.Force {
			return change, kind.Permanent(&kind.ConflictError{
				Subject:  c.subject(),
				Now:      now,
				Restored: text,
				Private:  true,
			})
		}
		change.Summary = "restore " + c.subject()
		change.Diff = []kind.Difference{{Before: &now, After: &text, Private: true}}
		if clean {
			change.Diff = reversed(req.Prior.Diff)
		}
	} else {
		edited, keys, err := edit.YAML([]byte(now), edit.Edits{Set: c.Set, Add: c.Add, Remove: c.Remove})
		if err != nil {
			return change, fmt.Errorf("cannot edit %s: %w", c.subject(), err)
		}
		for _, key := range keys {
			change.Diff = append(change.Diff, kind.Difference{Key: key.Key, Before: key.Before, After: key.After})
		}
		text = string(edited)
		change.Summary = "edit " + c.subject()
		change.Reversal = "restore " + c.subject()
	}
	change.Pending = text != now
	change.PrivateUndo = true
	if change.Pending {
		if err := c.requireWrite(ctx); err != nil {
			return change, err
		}
	}
	c.object, _ = key.set(c.object, encode(text)) // it fits, since it was found
	change.Undo, err = undo.Encode(textChange{now, text})
	return change, err
}

func reversed(diff []kind.Difference) []kind.Difference {
	diff = slices.Clone(diff)
	for i, d := range diff {
		diff[i].Before = d.After
		diff[i].After = d.Before
	}
	return diff
}

// reverse takes the change out of a text, and keeps what others have done to other lines. Failing that, it returns
// Before.
func (t textChange) reverse(now string) (text string, clean bool) {
	if text, ok := merge(t.After, t.Before, now); ok {
		return text, true
	}
	if text, ok := merge(t.Before, t.After, now); ok && text != now {
		return now, true // the change could still be made, so it is not there
	}
	return t.Before, false
}

func merge(base, one, other string) (string, bool) {
	edits, ok := udiff.Merge(udiff.Lines(base, one), udiff.Lines(base, other))
	text, err := udiff.Apply(base, edits)
	return text, ok && err == nil
}
