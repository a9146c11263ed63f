package engine

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
)

// catalog is the engine's kinds, as the language and the walk look them up.
type catalog struct {
	language playbook.Catalog
	kinds    map[*schema.Spec]Kind
}

func newCatalog(kinds []Kind) (catalog, error) {
	c := catalog{
		language: playbook.Catalog{playbook.Step: {}, playbook.Check: {}, playbook.Data: {}},
		kinds:    map[*schema.Spec]Kind{},
	}
	for _, kind := range kinds {
		if err := c.add(kind); err != nil {
			return c, fmt.Errorf("kind %q: %w", kind.Name, err)
		}
	}
	return c, nil
}

func (k Kind) family() playbook.Family {
	switch {
	case k.Step != nil:
		return playbook.Step
	case k.Check != nil:
		return playbook.Check
	}
	return playbook.Data
}

func (c catalog) add(kind Kind) error {
	family := kind.family()
	var prototype reflect.Value
	switch {
	case kind.Step != nil && kind.Check == nil && kind.Data == nil:
		prototype = reflect.ValueOf(kind.Step)
	case kind.Check != nil && kind.Step == nil && kind.Data == nil:
		prototype = reflect.ValueOf(kind.Check)
	case kind.Data != nil && kind.Step == nil && kind.Check == nil:
		prototype = reflect.ValueOf(kind.Data)
	default:
		return errors.New("set exactly one of Step, Check and Data")
	}
	if _, taken := c.language[family][kind.Name]; taken {
		return fmt.Errorf("there is already a %s of that name", family)
	}
	spec, err := schema.Of(prototype)
	if err != nil {
		return err
	}
	for _, argument := range spec.Arguments {
		if slices.Contains(playbook.CommonArguments(family), argument.Name) {
			return fmt.Errorf("every %s already has the argument %q", family, argument.Name)
		}
	}
	c.language[family][kind.Name] = playbook.Kind{
		Spec: spec, Restarts: kind.Restarts, OneOf: kind.OneOf, Configures: kind.Configures, Writes: kind.Isolated && kind.Shell && !kind.Restarts,
	}
	c.kinds[spec] = kind
	return nil
}
