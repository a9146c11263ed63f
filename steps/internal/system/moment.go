package system

import (
	"errors"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Moment is an argument that is a time.
type Moment struct{ at time.Time }

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Moment) UnmarshalText(text []byte) error {
	if m.at.UnmarshalText(text) != nil {
		return errors.New(`give a time with its zone, such as "2030-01-31T09:00:00Z"`)
	}
	return nil
}

// IsZero reports whether none was given.
func (m Moment) IsZero() bool { return m.at.IsZero() }

func (m Moment) isBefore(t time.Time) bool { return !m.IsZero() && !m.at.After(t) }

// requirePast refuses one that nothing which starts now would be after.
func (m Moment) requirePast(now time.Time) error {
	if m.at.After(now) {
		return kind.Permanent(fmt.Errorf("since is in the future: the host's clock says %s. Give an earlier time",
			now.UTC().Format(time.RFC3339)))
	}
	return nil
}
