package host

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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
	output, err := s.repeatable(ctx, untimed(readScript(name)))
	if err != nil {
		return kind.File{}, fileError("read", name, err)
	}
	file, err := parseFile(name, output)
	if err != nil {
		return kind.File{}, fileError("read", name, err)
	}
	return file, nil
}

func readScript(name string) string {
	return script(nil, "tools", "read") + "read_file " + shell.Quote(name) + "\n"
}

// tooLarge is the size from which ReadFiles leaves a file out.
const tooLarge = 16 << 10

// ReadFiles implements Conn. If the size of one changes while they are read, it leaves out all.
func (s Shell) ReadFiles(ctx context.Context, names []string) (map[string]kind.File, error) {
	text := script(variables{"most": strconv.Itoa(tooLarge)}, "tools", "read") + "read_files" + quoted(names)
	output, err := s.repeatable(ctx, untimed(text))
	if errors.As(err, new(*kind.ExitError)) {
		return nil, nil
	}
	return parseFiles(names, output), err
}

// locationFields is how many the script locate prints.
const locationFields = 4

var errCutShort = errors.New("the host's answer is cut short")

func parseFile(name, output string) (kind.File, error) {
	fields := strings.SplitN(output, "\x00", locationFields+2)
	if len(fields) != locationFields+2 {
		return kind.File{}, errCutShort
	}
	file, _, err := describedFile(name, fields, slices.Collect(strings.Lines(fields[locationFields])))
	if file.Exists {
		file.Content = []byte(fields[locationFields+1])
	}
	return file, err
}

// parseWhole is parseFile for an answer that is followed by a NUL and the exit status. It is nil after a failure.
func parseWhole(name, answer string) *kind.File {
	answer, whole := strings.CutSuffix(answer, "\x000")
	file, err := parseFile(name, answer)
	if !whole || err != nil {
		return nil
	}
	return &file
}

// parseFiles returns nil for an answer that does not add up.
func parseFiles(names []string, output string) map[string]kind.File {
	const each = locationFields + 1
	fields := strings.SplitN(output, "\x00", each*len(names)+2)
	if len(fields) != each*len(names)+2 {
		return nil
	}
	lines := slices.Collect(strings.Lines(fields[len(fields)-2]))
	contents := fields[len(fields)-1]
	files := map[string]kind.File{}
	for i, name := range names {
		location := fields[each*i:]
		count, err := strconv.Atoi(location[locationFields])
		if err != nil || count < 0 || count > len(lines) {
			return nil
		}
		if count == 0 {
			continue
		}
		file, size, err := describedFile(name, location, lines[:count])
		if err != nil {
			return nil
		}
		if file.Exists {
			rest, headed := strings.CutPrefix(contents, "\n==> "+location[0]+" <==\n")
			sent := min(size, tooLarge)
			if !headed || sent > len(rest) {
				return nil
			}
			file.Content = []byte(rest[:sent])
			contents = rest[sent:]
		}
		if size < tooLarge {
			files[name] = file
		}
		lines = lines[count:]
	}
	if contents != "" {
		return nil
	}
	return files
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
			file.Stamp = line[strings.LastIndex(line, "|")+1:]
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
