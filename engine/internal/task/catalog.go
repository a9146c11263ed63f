// Package task evaluates a playbook against the state of a run: its blocks become tasks, and tasks become records.
// It contacts no host.
package task

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

// Traits is a kind with the answers of its optional interfaces.
type Traits struct {
	kind.Kind
	Applies        bool
	NamesFile      bool
	Guarded        bool
	Ordered        bool
	Prepares       bool
	Volatile       bool
	Timing         kind.GateTiming
	ScriptArgument string
}

// Isolated reports whether only steps on its own host affect what the kind observes.
func (t Traits) Isolated() bool {
	return t.Scope != kind.Anything
}

// Catalog is an engine's kinds, as the language and the scheduler look them up.
type Catalog struct {
	Language playbook.Catalog
	traits   map[*schema.Spec]Traits
	reactors []kind.Reactor
}

// NewCatalog refuses a kind that breaks the contract. A program's own kind hides a built-in one of the same name.
func NewCatalog(kinds []kind.Kind) (*Catalog, error) {
	c := &Catalog{
		Language: playbook.Catalog{playbook.Step: {}, playbook.Check: {}, playbook.Data: {}},
		traits:   map[*schema.Spec]Traits{},
	}
	builtIn := sets.Filter(kinds, func(k kind.Kind) bool { return k.BuiltIn })
	own := sets.Filter(kinds, func(k kind.Kind) bool { return !k.BuiltIn })
	for _, k := range slices.Concat(builtIn, own) {
		if err := c.add(k); err != nil {
			return nil, fmt.Errorf("kind %q: %w", k.Name, err)
		}
	}
	return c, nil
}

// FamilyOf says whether a kind is a step, a check or data.
func FamilyOf(k kind.Kind) playbook.Family {
	switch {
	case k.Step != nil:
		return playbook.Step
	case k.Check != nil:
		return playbook.Check
	}
	return playbook.Data
}

func (c *Catalog) add(k kind.Kind) error {
	values := []reflect.Value{
		reflect.ValueOf(k.Step), reflect.ValueOf(k.Check), reflect.ValueOf(k.Data), reflect.ValueOf(k.Computed),
	}
	values = sets.Filter(values, reflect.Value.IsValid)
	if len(values) != 1 {
		return errors.New("set exactly one of Step, Check, Data and Computed")
	}
	defaults := values[0]
	family := FamilyOf(k)
	var hidden *playbook.Kind
	if earlier, taken := c.Language[family][k.Name]; taken {
		if k.BuiltIn || !c.traits[earlier.Spec].BuiltIn {
			return fmt.Errorf("there is already a %s of that name. Rename one of them", family)
		}
		hidden = &earlier
	}
	spec, err := schema.Of(defaults)
	if err != nil {
		return err
	}
	for _, argument := range spec.Arguments {
		if slices.Contains(playbook.CommonArguments(family), argument.Name) {
			return fmt.Errorf("every %s already has the argument %q", family, argument.Name)
		}
	}
	c.Language[family][k.Name] = playbook.Kind{
		Spec:       spec,
		Restarts:   k.Restarts,
		OneOf:      k.OneOf,
		Configures: implements[kind.SettingsEditor](defaults),
		Writes:     k.Scope == kind.Files,
		Computes:   k.Computed != nil,
		Hides:      hidden,
	}
	c.traits[spec] = traitsOf(k, defaults)
	if reactor, ok := k.Step.(kind.Reactor); ok {
		c.reactors = append(c.reactors, reactor)
	}
	return nil
}

func traitsOf(k kind.Kind, defaults reflect.Value) Traits {
	traits := Traits{
		Kind:      k,
		Applies:   implements[kind.Applier](defaults),
		NamesFile: implements[kind.FileReader](defaults),
		Guarded:   implements[kind.Guarded](defaults),
		Ordered:   implements[kind.Ordered](defaults),
		Prepares:  implements[kind.Preparer](defaults),
		Volatile:  implements[kind.Volatile](defaults),
	}
	if gate, ok := k.Check.(kind.Gate); ok {
		traits.Timing = gate.GateTiming()
	}
	if scripted, ok := reflect.TypeAssert[kind.Scripted](defaults); ok {
		traits.ScriptArgument = scripted.ScriptArgument()
	}
	return traits
}

func implements[T any](value reflect.Value) bool {
	_, ok := reflect.TypeAssert[T](value)
	return ok
}

// Traits returns those of a block's kind. A checkpoint or a rolling block has the zero value.
func (c *Catalog) Traits(b *playbook.Block) Traits {
	return c.traits[b.Spec]
}

// Reactors lists the kinds that know of files whose change restarts a program.
func (c *Catalog) Reactors() []kind.Reactor {
	return c.reactors
}
