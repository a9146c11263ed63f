package edit

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Syntax names the program that reads an environment file.
type Syntax string

// Auto, which is also the zero value, reads a file as a shell does if it has an
// export, and as systemd does if it makes no sense to a shell. Otherwise it
// serves both, and refuses to edit a value that they read differently.
const (
	Auto    Syntax = "auto"
	Systemd Syntax = "systemd"
	Shell   Syntax = "shell"
)

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Syntax) UnmarshalText(text []byte) error {
	if !slices.Contains([]Syntax{"", Auto, Systemd, Shell}, Syntax(text)) {
		return fmt.Errorf("unknown syntax %q: use %q, %q or %q", text, Auto, Systemd, Shell)
	}
	*s = Syntax(text)
	return nil
}

// Env edits a file of NAME=value lines. Its keys are NAME and NAME["--flag"].
// Of several assignments the last is edited, and null removes them all.
func Env(src []byte, syntax Syntax, e Edits) ([]byte, []Change, error) {
	edited, changes, err := e.run(envFormat{
		syntax, bytes.Contains(src, []byte("\r\n")), hasMark(src), envParser{},
	}, src)
	if err == nil {
		edited, err = sparingMarkedLine(src, edited)
	}
	if err != nil {
		return nil, nil, err
	}
	return edited, changes, nil
}

// ReadEnv returns the variables that a file sets. Where a shell may be the
// reader, it expands $NAME and ${NAME} that the file has set, leaves other
// expansions as written, and omits conditional assignments. No reader sees
// a line that starts with a byte order mark.
func ReadEnv(src []byte, syntax Syntax) (map[string]string, error) {
	text, err := decode(src)
	if err != nil {
		return nil, err
	}
	parser := envParser{}
	readers, err := parser.readers(syntax, text)
	if err != nil {
		return nil, err
	}
	file := parser.parse(readers[0], text)
	if file.err != nil {
		return nil, file.err
	}
	vars := map[string]string{}
	for _, a := range file.all {
		if a.doubt != "" && readers[0] == Shell || behindMark(src, text, a.start) {
			continue
		}
		var value strings.Builder
		for _, p := range a.value.pieces {
			part := thaw(p.text)
			if known, ok := vars[strings.Trim(part, "${}")]; ok && hasExpansion(p.text) {
				part = known
			}
			value.WriteString(part)
		}
		vars[a.name] = value.String()
	}
	return vars, nil
}

type envFormat struct {
	syntax Syntax
	crlf   bool
	marked bool // the file starts with a byte order mark
	envParser
}

func (f envFormat) get(text string, k key) (*string, error) {
	readers, err := f.readers(f.syntax, text)
	if err != nil {
		return nil, err
	}
	v, err := f.view(readers[0], text, k)
	if err != nil {
		return nil, err
	}
	if f.marked && v.value != nil && lineStart(text, v.live.start) == 0 {
		return nil, errBehindMark
	}
	return k.lookIn(argumentWords(), v.value)
}

func (f envFormat) apply(text string, o op) (string, error) {
	readers, err := f.readers(f.syntax, text)
	if err != nil {
		return "", err
	}
	views := make([]envView, len(readers))
	for i, reader := range readers {
		views[i], err = f.view(reader, text, o.key)
		if err != nil {
			return "", err
		}
	}
	v := views[0]
	if v.value != nil && o.key.flag() != "" && mayHideFlag(*v.value, o) {
		return "", errorAt(text, v.live.start,
			"the flag may come from a variable in the value: write the arguments out in full, or set the whole value")
	}
	if value, _ := o.onValue(nil); f.crlf && value != nil && strings.Contains(*value, "\n") {
		return "", errors.New("a line break in a value would become CRLF in this file: convert the file to LF first")
	}
	want, err := o.onArguments(argumentWords(), v.value)
	if err != nil {
		return "", err
	}
	if want == nil && v.value != nil && !v.live.alone {
		return "", errorAt(text, v.live.start,
			"the assignment shares its line with other code: give it a line of its own")
	}
	edited, err := choose(f.propose(text, readers[0], v, o, want), func(candidate string) bool {
		for i, reader := range readers {
			got, err := f.view(reader, candidate, o.key)
			agrees := same(got.value, want) || reader == Systemd && same(got.value, display(want))
			duplicate := want == nil && candidate != text // which the next round removes
			if err != nil || !agrees && !duplicate || !slices.Equal(got.others, views[i].others) {
				return false
			}
		}
		return true
	})
	if last := views[len(views)-1]; err != nil && len(views) > 1 && (last.value != nil || v.value != nil) {
		return "", errorAt(text, max(v.live.start, last.live.start), `a shell and systemd would read this value `+
			`differently, as they do with a comment after it: say which reads the file, `+
			`with syntax "shell" or "systemd"`)
	}
	return edited, err
}

// propose returns versions of text in which the variable may be want.
func (f envFormat) propose(text string, reader Syntax, v envView, o op, want *string) []string {
	d := shellValue()
	if reader == Systemd {
		d = systemdValue()
		if f.syntax != Systemd {
			d.unsafe = shellDelimiters + "$`~\"'"
		}
	}
	switch {
	case same(v.value, want):
		return []string{text}
	case want == nil:
		return []string{deleteLines(text, v.live.start, v.live.value.end)}
	case v.value != nil:
		return d.respell(text, v.live.value, *want)
	}
	var candidates []string
	for _, spelling := range d.spell(*want, 0) {
		line := o.key.names()[0] + "=" + spelling
		candidates = append(candidates, insertLines(text, len(text), line), insertLines(text, len(text), "\n"+line))
	}
	return candidates
}

// mayHideFlag reports whether the outcome of o depends on arguments that an
// expansion supplies, as in OPTS="$OPTS --debug".
func mayHideFlag(value string, o op) bool {
	words, _ := argumentWords().split(value)
	args, visible := texts(words), 0
	for i, arg := range args {
		if strings.IndexFunc(arg, isFrozen) == 0 && (i == 0 || !flagName.MatchString(args[i-1])) {
			visible = i + 1
		}
	}
	_, anywhere := Flag(args, o.key.flag())
	_, last := Flag(args[visible:], o.key.flag())
	return visible > 0 && (o.verb == unset || !last && (anywhere || o.verb != set))
}
