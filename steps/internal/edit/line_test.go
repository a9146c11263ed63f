package edit

import (
	"regexp"
	"testing"
)

// asEditor lets a LineEdit share the other editors' checks.
func (e LineEdit) asEditor(src []byte, _ Edits) (out []byte, changes []Change, err error) {
	out, err = Line(src, e)
	if err == nil && string(out) != string(src) {
		changes = []Change{{}}
	}
	return out, changes, err
}

func TestLine(t *testing.T) {
	port := regexp.MustCompile(`^#?Port \d+$`)
	for name, tt := range map[string]struct {
		edit LineEdit
		file string
	}{
		"append":              {LineEdit{Line: "b"}, "a\nbb\n«→b\n»"},
		"empty file":          {LineEdit{Line: "b"}, "«→b\n»"},
		"no final newline":    {LineEdit{Line: "b"}, "\na«→\nb\n»"},
		"present":             {LineEdit{Line: "b"}, "a\nb"},
		"replace":             {LineEdit{Line: "Port 2", Match: port}, "a\n«#Port 1→Port 2»\nb\n"},
		"identical matches":   {LineEdit{Line: "Port 2", Match: port}, "Port «1→2»\nPort «1→2»"},
		"line does not match": {LineEdit{Line: "Listen $1", Match: port}, "«Port 1→Listen $1»\n"},
		"absent":              {LineEdit{Line: "b", Match: port, Absent: true}, "«b\nPort 1\n→»a\n«Port 2→»"},
		"absent by pattern":   {LineEdit{Match: port, Absent: true}, "\n«Port 1\n→»\n"},
	} {
		runExamples(t, tt.edit.asEditor, []example{{name: name, file: tt.file}})
	}
	for want, e := range map[string]LineEdit{
		"lines 1 and 3 both match": {Line: "x", Match: regexp.MustCompile("secret")},
		"is empty":                 {Absent: true},
		"has a line break":         {Line: "a\nb"},
		"control":                  {Line: "a\r"},
	} {
		runRefusals(t, e.asEditor, []refusal{{file: "secret 1\n\nsecret 2\n", want: want}})
	}
}

func valueEditor(match, value string) func([]byte, Edits) ([]byte, []Change, error) {
	return func(src []byte, _ Edits) (out []byte, changes []Change, err error) {
		out, err = Value(src, regexp.MustCompile(match), value)
		if err == nil && string(out) != string(src) {
			changes = []Change{{}}
		}
		return out, changes, err
	}
}

func TestValue(t *testing.T) {
	const address = `^\s*server a ([^:]+):`
	runExamples(t, valueEditor(address, "$1.example"), []example{
		{
			name: "every match",
			file: "\tserver a «one→$1.example»:80 check\nserver b one:80\nserver a «two→$1.example»:81 # été",
		},
		{name: "done", file: "server a $1.example:80\n"},
	})
	for want, editor := range map[string]func([]byte, Edits) ([]byte, []Change, error){
		"no line matches":            valueEditor(`^listen (.*)`, "x"),
		"needs a match with":         valueEditor(`^server`, "x"),
		"line 2 matches without":     valueEditor(`^server( z)?`, "x"),
		"would not find the value":   valueEditor(address, "fd00::1"),
		"the value has a line break": valueEditor(address, "a\nb"),
	} {
		runRefusals(t, editor, []refusal{{file: "\nserver a secret:80\n", want: want}})
	}
}
