package wait

import (
	"errors"
	"time"
)

// Duration is an argument such as "30s".
type Duration time.Duration

// MarshalText implements encoding.TextMarshaler.
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	if err != nil || parsed <= 0 {
		return errors.New(`give a positive time with its unit, such as "30s" or "720h"`)
	}
	return nil
}
