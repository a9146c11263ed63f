package edit

import (
	"regexp"
	"testing"
)

// inTurn makes an edit for each line of a list, as a for_each does.
func inTurn(e LineEdit, lines ...string) editor {
	return func(src []byte, _ Edits) (out []byte, changes []Change, err error) {
		out = src
		for i, line := range lines {
			e.Line, e.Earlier, e.Later = line, lines[:i], lines[i+1:]
			out, err = Line(out, e)
			if err != nil {
				return nil, nil, err
			}
		}
		if string(out) != string(src) {
			changes = []Change{{}}
		}
		return out, changes, nil
	}
}

func TestThePlaceOfALine(t *testing.T) {
	host := regexp.MustCompile(`^host`)
	before := inTurn(LineEdit{Before: host}, "host 1", "local 2", "host 3")
	after := inTurn(LineEdit{After: host}, "host 1", "local 2", "host 3")
	runExamples(t, before, []example{
		{name: "before the first", file: "# note\n«→host 1\nlocal 2\nhost 3\n»host a\nhost b"},
		{name: "around one that is there", file: "#\n«→host 1\n»local 2\n\n«→host 3\n»host a\n"},
		{name: "the anchor has gone", file: "host 1\nlocal 2\nhost 3\n"},
		{name: "a copy on each side", file: "host 1\nlocal 2\nhost 3\nhost a\nhost 1\n"},
	})
	runExamples(t, after, []example{
		{name: "after the last", file: "host a\nhost b\n«→host 1\nlocal 2\nhost 3\n»local c\n"},
		{name: "no final newline", file: "#\nhost a«→\nhost 1\nlocal 2\nhost 3\n»"},
		{name: "around one that is there", file: "host a\n«→host 1\n»\nlocal 2\n«→host 3\n»x\n"},
	})
	replacing := inTurn(LineEdit{Before: host, Match: regexp.MustCompile(`^local`)}, "local 2")
	runExamples(t, replacing, []example{{name: "replaced in place", file: "local «1→2»\n\nhost a\n"}})

	runRefusals(t, before, []refusal{
		{file: "secret\n", want: "no other line matches ^host"},
		{file: "host secret\nhost 1\n", want: "line 2 is the line, but it must come before line 1"},
		{file: "local 2\nhost 1\nhost secret\n", want: "must come after line 2, which is earlier in the for_each"},
		{file: bom + "host secret\n", want: "byte order mark"},
	})
	runRefusals(t, after, []refusal{{file: "host a\nhost 1\nhost secret\n", want: "must come after line 3"}})
	runRefusals(t, replacing, []refusal{{file: "host a\nlocal secret\n", want: "must come before line 1"}})
}
