package tree

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

var fstabEscapes = strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`)

// editFstab leaves an entry alone if only its spacing or its last two fields differ, and otherwise keeps those.
func (m *Mount) editFstab(ctx context.Context, host kind.Reader) ([]files.Edit, error) {
	old, err := host.ReadFile(ctx, m.Fstab)
	if err != nil || (m.Absent && !old.Exists) {
		return nil, err
	}
	fields := []string{m.Source, path.Clean(m.Path), m.Type, m.options()}
	for i, field := range fields {
		fields[i] = fstabEscapes.Replace(field)
	}
	match := regexp.MustCompile(`^\s*[^#\s]\S*\s+` + regexp.QuoteMeta(fields[1]) + `/?(\s|$)`)
	order := []string{"0", "0"}
	for line := range strings.Lines(string(old.Content)) {
		has := strings.Fields(line)
		if m.Absent || !match.MatchString(line) || len(has) < len(fields) {
			continue
		}
		has[1] = fields[1]
		if m.Type == "auto" && has[0] == fields[0] {
			fields[2] = has[2]
		}
		if slices.Equal(has[:len(fields)], fields) {
			return nil, nil
		}
		order = has[len(fields):]
	}
	entry := edit.LineEdit{Match: match, Absent: m.Absent}
	if !m.Absent {
		entry.Line = strings.Join(slices.Concat(fields, order), " ")
	}
	content, err := edit.Line(old.Content, entry)
	if err != nil {
		return nil, fmt.Errorf("cannot edit %s: %w", m.Fstab, err)
	}
	return []files.Edit{{Old: old, Content: content, Given: entry.Line}}, nil
}
