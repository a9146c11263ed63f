// Package undo gives the undo data of the bundled kinds its version, and plans the undoing of a simple setting.
package undo

import (
	"encoding/json"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
)

const version = 1

type envelope[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Encode returns data in the form for Change.Undo.
func Encode[T any](data T) (json.RawMessage, error) {
	return json.Marshal(envelope[T]{version, data})
}

// Decode returns the undo data of a change, or the zero value if there is none.
func Decode[T any](change *kind.Change) (T, error) {
	var e envelope[T]
	if change == nil || change.Undo == nil {
		return e.Data, nil
	}
	if err := json.Unmarshal(change.Undo, &e); err != nil || e.Version != version {
		return e.Data, kind.Permanent(fmt.Errorf("the journal's undo data has format %d, "+
			"and this release reads format %d. Use the release that wrote it, or a later one", e.Version, version))
	}
	return e.Data, nil
}
