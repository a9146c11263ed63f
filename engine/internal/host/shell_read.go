package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

const othersRead, othersEnter = 0o004, 0o001

// IsPrivate is what [kind.File.Private] must say of a file.
func IsPrivate(f kind.File) bool {
	return f.Enclosed || (f.Exists && f.Mode&othersRead == 0)
}

// ReadFile implements Conn. The name has a slash in it.
func (s Shell) ReadFile(ctx context.Context, name string) (kind.File, error) {
	end := rand.Text()
	text := script(variables{"field_end": end}, "tools", "read") + "read_file " + shell.Quote(name)
	output, err := s.repeatable(ctx, untimed(text))
	if err != nil {
		return kind.File{}, fileError("read", name, err)
	}
	file, err := parseFile(name, output, end)
	if err != nil {
		return kind.File{}, fileError("read", name, err)
	}
	return file, nil
}

// locationFields is how many the script locate prints.
const locationFields = 4

var errCutShort = errors.New("the host's answer is cut short")

func parseFile(name, output, end string) (kind.File, error) {
	fields := strings.SplitN(output, end, locationFields+2)
	if len(fields) != locationFields+2 {
		return kind.File{}, errCutShort
	}
	file, _, err := describedFile(name, fields, slices.Collect(strings.Lines(fields[locationFields])))
	if file.Exists {
		file.Content = []byte(fields[locationFields+1])
	}
	return file, err
}

// describedFile is a file without its content, from the fields of locate and the lines of describe.
func describedFile(name string, location, lines []string) (file kind.File, size int, err error) {
	file = kind.File{Path: tidy(location[0]), Missing: tidy(location[1]), Exists: location[3] != "", Asked: name}
	if location[2] != "" {
		file.Link = name
	}
	file.Stamp = Absent
	for i, line := range lines {
		line = strings.TrimSuffix(line, "\n")
		if i == 0 && file.Exists {
			_, err = fmt.Sscanf(line, "%o %d %d %d %s %s", &file.Mode, &file.UID, &file.GID, &size, &file.User,
				&file.Group)
			file.Stamp = strings.Clone(line[strings.LastIndex(line, "|")+1:]) // which outlives the answer
		} else {
			var mode uint32
			_, err = fmt.Sscanf(line, "%o", &mode)
			file.Enclosed = file.Enclosed || mode&othersEnter == 0
		}
		if err != nil {
			return kind.File{}, 0, fmt.Errorf("stat answered %q: %w", line, err)
		}
	}
	file.Private = IsPrivate(file)
	return file, size, nil
}

// tidy is path.Clean for an absolute path, except that ".." stays: after a missing directory it cannot be resolved.
func tidy(name string) string {
	var tidied strings.Builder
	for part := range strings.SplitSeq(name, "/") {
		if part != "" && part != "." {
			tidied.WriteString("/" + part)
		}
	}
	return tidied.String()
}
