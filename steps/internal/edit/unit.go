package edit

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Unit edits a systemd unit file or drop-in. Its keys are Directive, which is
// in [Service], Section.Directive and Environment.NAME, and each may end in
// ["--flag"]. The values of flags and variables are text, and are escaped. A
// whole directive is written as given, so it may use specifiers and quotes,
// which a command or an environment must close.
func Unit(src []byte, e Edits) ([]byte, []Change, error) { return e.run(unitFormat{}, src) }

type unitFormat struct{}

// A unitTarget is a unit file as it concerns one key.
type unitTarget struct {
	text          string
	all           []directive
	section, name string
	variable      string // for Environment.NAME
}

var unitKey = regexp.MustCompile(`^(?:(?:Service\n)?Environment\n([A-Za-z_]\w*)|(?:([A-Z][\w-]*)\n)?([A-Z][\w-]*))$`)

func findUnitTarget(text string, k key) (t unitTarget, err error) {
	m := unitKey.FindStringSubmatch(strings.Join(k.names(), "\n"))
	if m == nil || m[2] == "Environment" {
		return t, errors.New(`not a key of a unit: write ExecStart["--flag"], Environment.NAME, ` +
			`Directive or Section.Directive`)
	}
	t = unitTarget{text: text, variable: m[1], section: cmp.Or(m[2], "Service"), name: cmp.Or(m[3], "Environment")}
	t.all, err = parseUnit(text)
	return t, err
}

func (unitFormat) get(text string, k key) (*string, error) {
	t, err := findUnitTarget(text, k)
	if err != nil {
		return nil, err
	}
	if t.variable != "" {
		v, _, err := t.findVariable()
		if v == nil {
			return nil, err
		}
		return k.lookIn(argumentWords(), &v.value)
	}
	lines := named(t.all, t.section, t.name)
	if len(lines) == 0 {
		return nil, nil
	}
	last := lines[len(lines)-1]
	if k.flag() == "" {
		return &last.value.text, nil
	}
	return flagInLine(execWords(last.raw(text)), last.raw(text), k.flag())
}

func (unitFormat) apply(text string, o op) (string, error) {
	t, err := findUnitTarget(text, o.key)
	switch {
	case err != nil:
		return "", err
	case t.variable != "":
		return t.editVariable(o)
	case o.key.flag() != "":
		return t.editFlag(o)
	}
	return t.editDirective(o)
}

func (t unitTarget) editFlag(o op) (string, error) {
	lines := sinceReset(named(t.all, t.section, t.name))
	if len(lines) == 0 {
		return "", fmt.Errorf("this file gives no %s in [%s]: edit the unit file or drop-in that does",
			t.name, t.section)
	}
	last := lines[len(lines)-1]
	d := execWords(last.raw(t.text))
	line, err := o.onLine(d, last.raw(t.text))
	if err != nil {
		return "", fmt.Errorf("line %d: %w", lineNumber(t.text, last.start), err)
	}
	want, _ := d.split(line)
	return t.choose([]string{splice(t.text, last.value.start, last.value.end, line)}, func(edited unitTarget) bool {
		lines := named(edited.all, t.section, t.name)
		got, _ := d.split(lines[len(lines)-1].raw(edited.text))
		return slices.Equal(texts(got), texts(want))
	})
}

func (t unitTarget) editDirective(o op) (string, error) {
	lines := named(t.all, t.section, t.name)
	if live := sinceReset(lines); len(live) > 1 && o.verb != unset {
		return "", fmt.Errorf("lines %d and %d both give %s, and systemd may use both: merge them, "+
			"or edit the file by line", lineNumber(t.text, live[0].start), lineNumber(t.text, live[1].start), t.name)
	}
	var old *string
	var last directive
	if len(lines) > 0 {
		last = lines[len(lines)-1]
		old = &last.value.text
	}
	want, err := o.onValue(old)
	var candidates []string
	switch {
	case err != nil || same(old, want):
		return t.text, err
	case want == nil || *want == "" && o.verb == remove: // an empty one would also clear what other files give
		return t.choose([]string{splice(t.text, last.start, last.end, "")}, func(unitTarget) bool { return true })
	case t.leavesQuoteOpen(*want):
		return "", errors.New("the new value leaves a quote open, and systemd would reject it: close the quote, " +
			"or put a backslash before it")
	case old == nil:
		candidates = t.insert(*want)
	default:
		candidates = unitValue().respell(t.text, last.value, *want)
	}
	return t.choose(candidates, func(edited unitTarget) bool {
		got := named(edited.all, t.section, t.name)
		return len(got) == max(1, len(lines)) && got[len(got)-1].value.text == *want
	})
}

// wordDirective matches the directives that systemd splits into quoted words.
// Elsewhere, as in a Description, a lone quote is text.
var wordDirective = regexp.MustCompile(`^(Environment|Exec(Condition|Reload|Start|Stop)(Pre|Post)?)$`)

func (t unitTarget) leavesQuoteOpen(value string) bool {
	_, closed := unitWords(false).split(value)
	return !closed && wordDirective.MatchString(t.name)
}

// insert proposes a new line for the directive: after its namesakes, else at
// the end of its section, else in a new section.
func (t unitTarget) insert(values ...string) []string {
	neighbours := named(t.all, t.section, t.name)
	if len(neighbours) == 0 {
		neighbours = slices.DeleteFunc(slices.Clone(t.all), func(d directive) bool { return d.section != t.section })
	}
	at, prefix := len(t.text), "["+t.section+"]\n"
	if n := len(neighbours); n > 0 {
		at = neighbours[n-1].end
		prefix = indentation(t.text, neighbours[n-1].start)
	} else if len(t.all) > 0 {
		prefix = "\n" + prefix
	}
	var candidates []string
	for _, value := range values {
		line := prefix + t.name + "=" + value
		// A blank line ends a dangling backslash.
		candidates = append(candidates, insertLines(t.text, at, line), insertLines(t.text, at, "\n"+line))
	}
	return candidates
}

// choose takes the first candidate that ok accepts and in which all other
// directives are as they were.
func (t unitTarget) choose(candidates []string, ok func(edited unitTarget) bool) (string, error) {
	return choose(candidates, func(candidate string) bool {
		edited := t
		all, err := parseUnit(candidate)
		edited.text = candidate
		edited.all = all
		return err == nil && slices.Equal(edited.others(), t.others()) && ok(edited)
	})
}

func (t unitTarget) others() []string {
	var others []string
	for _, d := range t.all {
		if d.name != "" && (d.section != t.section || d.name != t.name) {
			others = append(others, d.section+"."+d.name+"="+d.value.text)
		}
	}
	return others
}

func named(all []directive, section, name string) []directive {
	return slices.DeleteFunc(slices.Clone(all), func(d directive) bool {
		return d.section != section || d.name != name
	})
}

// sinceReset returns the lines after the last empty one, which clears a list.
func sinceReset(lines []directive) []directive {
	for i, d := range slices.Backward(lines) {
		if d.value.text == "" {
			return lines[i+1:]
		}
	}
	return lines
}
