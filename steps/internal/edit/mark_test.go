package edit

import (
	"errors"
	"regexp"
	"testing"
)

func TestAByteOrderMarkHidesTheFirstLine(t *testing.T) {
	type change func(src []byte) ([]byte, error)
	with := func(edit editor, e Edits) change {
		return func(src []byte) ([]byte, error) {
			out, _, err := edit(src, e)
			return out, err
		}
	}
	line := func(e LineEdit) change { return func(src []byte) ([]byte, error) { return Line(src, e) } }
	value := func(src []byte) ([]byte, error) { return Value(src, regexp.MustCompile(`^port (\d+)`), "2") }
	hosts := func(src []byte) ([]byte, error) { return Hosts(src, "api", "10.0.0.1") }
	env := envAs(Auto)

	for name, c := range map[string]struct {
		change change
		file   string
	}{
		"env, set":              {with(env, setting("A", 2)), "A=1\n"},
		"env, as it is":         {with(envAs(Systemd), setting("A", 1)), "A=1\n"},
		"env, exported":         {with(envAs(Shell), setting("A", 2)), "export A=1\n"},
		"env, a later line":     {with(env, setting(`A["--b"]`, 2)), "A=\"--a=1 \\\n --b=1\"\n"},
		"env, nothing else":     {with(env, setting("A", 1)), ""},
		"env, the next goes up": {with(env, setting("A", nil)), "A=1\nB=2\nA=3\n"},
		"line, replaced":        {line(LineEdit{Line: "port 2", Match: regexp.MustCompile(`^port`)}), "port 1\n"},
		"line, as it is":        {line(LineEdit{Line: "port 1"}), "port 1\n"},
		"line, removed":         {line(LineEdit{Line: "port 1", Absent: true}), "port 1\nuser a\n"},
		"line, nothing else":    {line(LineEdit{Line: "port 1"}), ""},
		"value":                 {value, "port 1\n"},
		"hosts":                 {hosts, "10.0.0.1 api\n"},
		"hosts, nothing else":   {hosts, ""},
	} {
		if out, err := c.change([]byte(bom + c.file)); !errors.Is(err, errBehindMark) {
			t.Errorf("%s: got %q, %v", name, out, err)
		}
	}

	// Other lines are edited, and so is the first for the readers that pass over the mark.
	for name, c := range map[string]struct {
		change change
		file   string
	}{
		"env":            {with(env, setting("B", 3, "C", 4)), "A=1\nB=«2→3»\n«→C=4\n»"},
		"env, set again": {with(env, setting("A", 3)), "A=1\nA=«2→3»\n"},
		"env, a comment": {with(env, setting("A", 2)), "# note«→\nA=2\n»"},
		"line":           {line(LineEdit{Line: "port 2"}), "user a\n«→port 2\n»"},
		"value":          {value, "user a\nport «1→2»\n"},
		"hosts":          {hosts, "# note\n«10.0.0.9→10.0.0.1» api\n"},
		"yaml":           {with(YAML, setting("a", 2)), "a: «1→2»\n"},
		"unit":           {with(Unit, setting("Restart", "no")), "«→[Service]\nRestart=no\n»"},
	} {
		before, want := sides(bom + c.file)
		if out, err := c.change([]byte(before)); err != nil || string(out) != want {
			t.Errorf("%s: got %q, %v; want %q", name, out, err, want)
		}
	}
	if got := HostAddress([]byte(bom+"10.0.0.1 api\n10.0.0.2 api\n"), "api"); got != "10.0.0.2" {
		t.Errorf("the resolver's address is 10.0.0.2, not %q", got)
	}
}
