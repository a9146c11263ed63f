package files

import (
	"errors"
	"strconv"
)

// Mode is permissions in octal.
type Mode uint32

// UnmarshalText implements encoding.TextUnmarshaler.
func (m *Mode) UnmarshalText(text []byte) error {
	bits, err := strconv.ParseUint(string(text), 8, 12)
	*m = Mode(bits)
	if err != nil || len(text) < 3 {
		return errors.New(`give three or four octal digits in quotes, such as "0644"`)
	}
	return nil
}
