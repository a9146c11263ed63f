package system

import (
	"context"
	"errors"
	"regexp"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Line is the step that makes a text file hold a line, or not.
type Line struct {
	Target
	Line   string         `arg:"line" doc:"Line that the file must contain."`
	Match  *regexp.Regexp `arg:"match" doc:"Regular expression for the line to replace. Several different matching lines are an error."`
	Value  *string        `arg:"value" doc:"Text that replaces the first group of match in every matching line, used instead of line. The rest of each line is kept."`
	Absent bool           `arg:"absent" doc:"Whether to remove the line, or all matching lines."`
	Before *regexp.Regexp `arg:"before" doc:"Regular expression: a missing line is inserted before the first line that matches."`
	After  *regexp.Regexp `arg:"after" doc:"Regular expression: a missing line is inserted after the last line that matches."`

	earlier, later []kind.Step // of its for_each
}

// LineKind defines the step "line".
func LineKind() kind.Kind {
	return kind.Kind{
		Name:    "line",
		Step:    &Line{},
		Scope:   kind.Files,
		Summary: "Replaces the line that `match` finds, or adds `line`. With `value`, replaces only part of the line.",
		Example: `step "line" "timeout" {
  hosts = group.app
  path  = "/etc/app/app.conf"
  match = "^timeout "
  line  = "timeout 30s"
}
`,
	}
}

var (
	_ kind.SettingsEditor = (*Line)(nil)
	_ kind.Validator      = (*Line)(nil)
	_ kind.Ordered        = (*Line)(nil)
)

// EditsSettings implements kind.SettingsEditor.
func (*Line) EditsSettings() {}

// Between implements kind.Ordered.
func (l *Line) Between(earlier, later []kind.Step) {
	l.earlier = earlier
	l.later = later
}

// linesOf returns the lines that other steps put in the same place of the same file.
func (l *Line) linesOf(steps []kind.Step) []string {
	var lines []string
	for _, step := range steps {
		other, ok := step.(*Line)
		if ok && other.Path == l.Path && samePattern(other.Before, l.Before) && samePattern(other.After, l.After) {
			lines = append(lines, other.Line)
		}
	}
	return lines
}

func samePattern(a, b *regexp.Regexp) bool {
	return a == b || a != nil && b != nil && a.String() == b.String()
}

// Validate implements kind.Validator.
func (l *Line) Validate() error {
	switch {
	case l.Before != nil && l.After != nil:
		return errors.New("before and after each say where the line goes. Remove one")
	case (l.Before != nil || l.After != nil) && (l.Value != nil || l.Absent):
		return errors.New("before and after say where a line is inserted, so they go with neither value nor absent")
	case l.Value != nil && (l.Line != "" || l.Absent):
		return errors.New("value changes a part of a line, so it goes with neither line nor absent. Remove one")
	case l.Value != nil:
		return edit.CheckValue(l.Match, *l.Value)
	case l.Line == "" && (l.Match == nil || !l.Absent):
		return errors.New("give the line, or give match with a value or with absent = true")
	}
	return nil
}

// Plan implements kind.Step.
func (l *Line) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := l.Validate(); err != nil {
		return kind.Change{}, kind.Permanent(err)
	}
	return l.plan(ctx, req, func(src []byte) (files.Edit, error) {
		if l.Value != nil {
			content, err := edit.Value(src, l.Match, *l.Value)
			return files.Edit{Content: content, Given: *l.Value}, err
		}
		content, err := edit.Line(src, edit.LineEdit{
			Line: l.Line, Match: l.Match, Absent: l.Absent,
			Before: l.Before, After: l.After, Earlier: l.linesOf(l.earlier), Later: l.linesOf(l.later),
		})
		return files.Edit{Content: content, Given: l.Line}, err
	})
}
