package state

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/journal"
)

// History is a journal, decoded.
type History struct {
	Header  Header
	Setup   Setup
	State   *State
	Records []Record
}

// NewHistory returns that of a run that does not exist yet.
func NewHistory() *History {
	return &History{State: New()}
}

// Apply adds a record.
func (h *History) Apply(r Record) {
	if r.Header != nil {
		h.Header = *r.Header
	}
	if r.Setup != nil {
		h.Setup = *r.Setup
	}
	h.State.Apply(r)
	if r.Void {
		h.markVoid(r.Place)
	}
	h.Records = append(h.Records, r)
}

// markVoid lets those who go through the records pass over a step's last intent.
func (h *History) markVoid(at Place) {
	for i, r := range slices.Backward(h.Records) {
		if r.Type == EventIntent && r.Place == at {
			h.Records[i].Void = true
			return
		}
	}
}

// RestoreBackups supplies what records have as PrivateBackups, by that name, and replays the state with it.
// So it comes before anything else is restored.
func (h *History) RestoreBackups(byName map[string]map[string]string) {
	if len(byName) == 0 {
		return
	}
	h.State.contents = New().contents
	for i, r := range h.Records {
		if backups, found := byName[r.PrivateBackups]; found {
			h.Records[i].Backups = backups
		}
		h.State.Apply(h.Records[i])
	}
}

// Replay decodes the records of a journal. Errors name it by its path.
func Replay(path string, lines [][]byte) (*History, error) {
	if len(lines) == 0 {
		return nil, &journal.DamageError{Path: path, Line: 1}
	}
	var first struct{ Header struct{ Version int } }
	err := json.Unmarshal(lines[0], &first)
	if version := first.Header.Version; err != nil || version < 1 || version > Format {
		return nil, fmt.Errorf("the journal %s has format %d, and this release reads formats up to %d. "+
			"Use the release that wrote it, or a later one", path, version, Format)
	}
	h := NewHistory()
	for i, line := range lines {
		var r Record
		if err := json.Unmarshal(line, &r); err != nil {
			return nil, fmt.Errorf("the journal %s cannot be read at line %d: %w", path, i+1, err)
		}
		if !r.whole() {
			return nil, &journal.DamageError{Path: path, Line: i + 1}
		}
		h.Apply(r)
	}
	return h, nil
}
