package edit

import (
	"errors"
	"slices"
	"strings"
)

// onArguments is onValue, or if the key names a flag, onLine for a value that
// may be absent.
func (o op) onArguments(d dialect, old *string) (*string, error) {
	if o.key.flag() == "" {
		return o.onValue(old)
	}
	if old != nil {
		line, err := o.onLine(d, *old)
		return &line, err
	}
	line, err := o.onLine(d, "")
	if line == "" {
		return nil, err
	}
	return &line, err
}

// lookIn returns a value, or the flag in it if the key names one.
func (k key) lookIn(d dialect, value *string) (*string, error) {
	if value == nil || k.flag() == "" {
		return value, nil
	}
	return flagInLine(d, *value, k.flag())
}

func flagInLine(d dialect, line, flag string) (*string, error) {
	c, err := parseCommand(d, line, flag)
	if err != nil {
		return nil, err
	}
	return flagIn(texts(c.args), flag)
}

// onLine makes the next edit that o needs to a flag in a command line.
func (o op) onLine(d dialect, line string) (string, error) {
	c, err := parseCommand(d, line, o.key.flag())
	if err != nil {
		return "", err
	}
	e, err := o.onArgs(texts(c.args))
	if err != nil || e == (argEdit{}) {
		return line, err
	}
	var candidates []string
	want := slices.Delete(texts(c.words), c.first+e.at, c.first+e.at+e.size)
	switch {
	case e.with == nil:
		candidates = []string{c.cut(e.at, e.size)}
	case e.size == 0 && c.unclear:
		return "", errors.New("the script has several commands, and it is unclear which takes the flag: " +
			"add the flag by hand once, or start that command with exec")
	case e.size == 0:
		candidates = c.extend(d, *e.with)
	default:
		w := c.args[e.at]
		candidates = d.respell(splice(line, w.end, c.args[e.at+e.size-1].end, ""), w, *e.with)
	}
	if e.with != nil {
		want = slices.Insert(want, c.first+e.at, *e.with)
	}
	return choose(candidates, func(candidate string) bool {
		words, ok := d.split(candidate)
		return ok && slices.Equal(texts(words), want) && (e.with == nil || !words[c.first+e.at].operator)
	})
}

// A command is the part of a command line or script that a flag belongs to.
type command struct {
	line    string
	words   []word // of the whole line
	args    []word // of this command
	first   int    // position of args in words
	unclear bool   // no command stands out, and none has the flag
}

func parseCommand(d dialect, line, flag string) (command, error) {
	words, ok := d.split(line)
	if !ok {
		return command{}, errors.New("a quote in the arguments is not closed: fix it by hand")
	}
	var all []command
	for i := 0; i < len(words); i++ {
		first := i
		for i < len(words) && !words[i].operator {
			i++
		}
		if i > first {
			all = append(all, command{line: line, words: words, args: words[first:i], first: first})
		}
		if i < len(words) && strings.ContainsAny(words[i].text, "<>") {
			i++ // the target of a redirection
		}
	}
	having := func(has func(args []string) bool) []command {
		return slices.DeleteFunc(slices.Clone(all), func(c command) bool { return !has(texts(c.args)) })
	}
	execs := having(func(args []string) bool { return args[0] == "exec" && len(args) > 1 })
	holders := having(func(args []string) bool { return len(findFlag(args, flag)) > 0 })
	flagged := having(func(args []string) bool {
		return slices.ContainsFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--") })
	})
	if len(execs) != 1 && len(holders) > 1 {
		return command{}, errors.New("several commands in the script have the flag: set the whole script instead")
	}
	for _, commands := range [][]command{all, execs, holders, flagged} {
		if len(commands) == 1 {
			return commands[0], nil
		}
	}
	return command{line: line, words: words, unclear: len(all) > 0}, nil
}

// gapBefore returns what lies between an argument and the one before it.
func (c command) gapBefore(i int) string {
	if i == 0 || i == len(c.args) {
		return ""
	}
	return c.line[c.args[i-1].end:c.args[i].start]
}

// cut removes arguments with the space that sets them off, but no comment.
func (c command) cut(at, size int) string {
	start, end := c.args[at].start, c.args[at+size-1].end
	before, after := c.gapBefore(at), c.gapBefore(at+size)
	switch {
	case strings.Contains(before, "\n") && strings.Contains(after, "\n"):
		return deleteLines(c.line, start, end)
	case after != "" && (at == 0 || strings.Contains(before, "\n")):
		end += len(after)
	case !strings.ContainsAny(before, "#;"):
		start -= len(before)
	}
	return splice(c.line, start, end, "")
}

// extend proposes ways to append an argument, laid out like the last flag.
func (c command) extend(d dialect, arg string) []string {
	at, gap, style := 0, "", byte(0)
	for i, w := range c.args {
		at = w.end
		if i == 0 || flagWord.MatchString(w.text) {
			gap, style = " ", w.style()
			if before := c.gapBefore(i); strings.Contains(before, "\n") {
				gap = before[:lineEnd(before, 0)] + before[lineStart(before, len(before)):]
			}
		}
	}
	var candidates []string
	for _, spelling := range d.spell(arg, style) {
		candidates = append(candidates, splice(c.line, at, at, gap+spelling))
	}
	return candidates
}
