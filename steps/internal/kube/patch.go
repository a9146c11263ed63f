package kube

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/undo"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Patch is the step that sets fields of an object. Undone, it restores those and no others.
type Patch struct {
	Reference
	Name     string                     `arg:"name,required" doc:"Name of the object."`
	Set      map[string]json.RawMessage `arg:"set,required" doc:"Values to set, by key. null removes the field."`
	Disrupts bool                       `arg:"disrupts" doc:"Whether the change interrupts service."`

	fetched
}

// PatchKind defines the step "kube_patch".
func PatchKind() kind.Kind {
	return kind.Kind{
		Name:  "kube_patch",
		Step:  &Patch{Reference: Reference{APIVersion: "v1"}},
		Scope: kind.Resource,
		Summary: "Sets fields of any object except a Secret. Undo restores only those fields, and reports a " +
			"conflict if someone has changed one since. The old values are stored in the journal.",
		Example: `step "kube_patch" "log_level" {
  via         = group.control_plane[0]
  api_version = "apps/v1"
  kind        = "Deployment"
  namespace   = "shop"
  name        = "web"
  set         = { "spec.template.spec.containers[0].env[\"name=LOG\"].value" = "debug" }
}
`,
	}
}

var _ kind.Applier = (*Patch)(nil)

type fieldChange struct {
	Key    string          `json:"key"`
	Before json.RawMessage `json:"before,omitempty"`
	After  json.RawMessage `json:"after,omitempty"`
	Depth  int             `json:"depth"` // how much of the way to it there was
}

// Plan implements kind.Step.
func (p *Patch) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if p.Kind == "Secret" {
		return change, kind.Permanent(errors.New("undoing a change to a Secret would need a copy of its old value " +
			"outside the cluster. Make a new Secret, and patch what refers to it"))
	}
	subject, work := p.describe(p.Name), p.forward
	change.Summary = "patch " + subject
	change.Reversal = "restore those fields of " + subject
	if req.Direction == kind.Rollback {
		change.Summary = change.Reversal
		work = p.backward
	}
	var changes []fieldChange
	err = wait.While(ctx, dial.Timeout, apierrors.IsConflict, func() (err error) {
		p.fetched, err = p.fetch(ctx, req.Host, p.Name)
		if err == nil {
			changes, err = work(ctx, req)
		}
		return err
	})
	if err != nil {
		return change, err
	}
	for _, c := range changes {
		d := kind.Difference{Key: c.Key, Before: shown(c.Before), After: shown(c.After), Private: c.isPrivate()}
		if req.Direction == kind.Forward {
			d.Given = plain(p.Set[c.Key])
		}
		change.Diff = append(change.Diff, d)
	}
	change.PrivateUndo = true
	change.Pending = len(changes) > 0
	change.Disrupts = p.Disrupts
	if change.Pending {
		if err := p.requireWrite(ctx); err != nil {
			return change, err
		}
	}
	change.Undo, err = undo.Encode(changes)
	return change, err
}

// forward asks the server what it would store, because it writes 0.5 as 500m, drops a false, and adds defaults.
func (p *Patch) forward(ctx context.Context, _ kind.Request) (changes []fieldChange, err error) {
	p.object, changes, err = patch(p.object, p.Set)
	if err != nil {
		return nil, kind.Permanent(err)
	} else if len(changes) == 0 {
		return nil, nil
	}
	stored, err := read(ctx, func() *rest.Request { return p.api.put(p.at, p.object).Param("dryRun", "All") })
	switch {
	case err == nil:
		for i, c := range changes {
			f, _ := parseField(c.Key) // patch has parsed it
			changes[i].After = f.get(stored)
		}
		return slices.DeleteFunc(changes, func(c fieldChange) bool { return equal(c.Before, c.After) }), nil
	case transient(err) || apierrors.IsConflict(err):
		return nil, err
	}
	return changes, nil // Plan asks for the right, and an earlier step may fix another refusal
}

func (p *Patch) backward(_ context.Context, req kind.Request) ([]fieldChange, error) {
	changes, err := undo.Decode[[]fieldChange](req.Prior)
	if err == nil {
		p.object, changes, err = unpatch(p.object, changes, p.describe(p.Name), req.Force)
	}
	if err != nil {
		return nil, kind.Permanent(err)
	}
	return changes, nil
}

// publicField matches the keys of what describes a workload, and never configures one.
var publicField = regexp.MustCompile(`^metadata\.labels\b|\.(image|imagePullPolicy|replicas|resources|nodeSelector|` +
	`tolerations|taints|strategy|serviceAccountName)\b`)

// isPrivate reports whether a field's value is text that only the cluster's API should give out. Switches and numbers
// are not.
func (c fieldChange) isPrivate() bool {
	hasText := func(value json.RawMessage) bool { return bytes.ContainsRune(value, '"') }
	return !publicField.MatchString(c.Key) && (hasText(c.Before) || hasText(c.After))
}

var environment = regexp.MustCompile(`\.(env|args|command)\b|(?i:passw|secret|token|credential)`)

// mayHoldSecret reports whether a key leads to a container's settings, or is named like a secret.
func mayHoldSecret(key string) bool { return environment.MatchString(key) }

func shown(value json.RawMessage) *string {
	if absent(value) {
		return nil
	}
	return new(plain(value))
}

func patch(
	object json.RawMessage, set map[string]json.RawMessage,
) (_ json.RawMessage, changes []fieldChange, err error) {
	for _, key := range slices.Sorted(maps.Keys(set)) {
		f, err := parseField(key)
		if err != nil {
			return nil, nil, err
		}
		if before := f.get(object); !equal(before, set[key]) {
			changes = append(changes, fieldChange{key, before, set[key], f.depth(object)})
			object, err = f.set(object, set[key])
			if err != nil {
				return nil, nil, fmt.Errorf("cannot set %s: %w", key, err)
			}
		}
	}
	return object, changes, nil
}

func unpatch(
	object json.RawMessage, done []fieldChange, subject string, force bool,
) (_ json.RawMessage, changes []fieldChange, err error) {
	for _, c := range slices.Backward(done) {
		f, err := parseField(c.Key)
		if err != nil {
			return nil, nil, err
		}
		now := f.get(object)
		if equal(now, c.Before) {
			continue
		}
		if !equal(now, c.After) && !force {
			return nil, nil, &kind.ConflictError{
				Subject:  c.Key + " of " + subject,
				Now:      plain(now) + "\n",
				Restored: plain(c.Before) + "\n",
				Private:  c.isPrivate(),
			}
		}
		object, err = f.set(object, c.Before)
		if err != nil {
			return nil, nil, fmt.Errorf("cannot restore %s: %w", c.Key, err)
		}
		object = f.prune(object, c.Depth)
		changes = append(changes, fieldChange{Key: c.Key, Before: now, After: c.Before})
	}
	return object, changes, nil
}
