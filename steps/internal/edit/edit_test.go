package edit

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// All fixtures are made up, after forms that occur in public files. In one,
// «old→new» marks what the edit changes, so all other bytes must survive.

type editor func(src []byte, e Edits) ([]byte, []Change, error)

func envAs(syntax Syntax) editor {
	return func(src []byte, e Edits) ([]byte, []Change, error) { return Env(src, syntax, e) }
}

type example struct {
	name  string
	edits Edits
	file  string
}

type refusal struct {
	edits      Edits
	file, want string
}

func sides(file string) (before, after string) {
	for {
		head, rest, marked := strings.Cut(file, "«")
		if !marked {
			return before + file, after + file
		}
		change, tail, _ := strings.Cut(rest, "»")
		old, edited, _ := strings.Cut(change, "→")
		before += head + old
		after += head + edited
		file = tail
	}
}

func setting(keysAndValues ...any) Edits {
	e := Edits{Set: map[string]json.RawMessage{}}
	for i := 0; i < len(keysAndValues); i += 2 {
		e.Set[keysAndValues[i].(string)], _ = json.Marshal(keysAndValues[i+1])
	}
	return e
}

func adding(key string, items ...string) Edits   { return Edits{}.adding(key, items...) }
func removing(key string, items ...string) Edits { return Edits{}.removing(key, items...) }

func (e Edits) adding(key string, items ...string) Edits {
	e.Add = map[string][]string{key: items}
	return e
}

func (e Edits) removing(key string, items ...string) Edits {
	e.Remove = map[string][]string{key: items}
	return e
}

func (e Edits) by(separator string) Edits {
	e.Separator = separator
	return e
}

func windows(text string) string { return bom + strings.ReplaceAll(text, "\n", "\r\n") }

// checkEdit makes an edit and requires that a second one changes nothing, and
// that the file with a BOM and CRLF gives the same result, unless the BOM hides the key.
func checkEdit(t interface{ Fatalf(string, ...any) }, edit editor, src string, e Edits) string {
	out, changes, err := edit([]byte(src), e)
	if err != nil {
		t.Fatalf("%v, in:\n%s", err, src)
	}
	if changed := string(out) != src; changed != (len(changes) > 0) {
		t.Fatalf("changed is %v, with %d changes:\n%s", changed, len(changes), out)
	}
	if again, changes, err := edit(out, e); err != nil || changes != nil || !bytes.Equal(again, out) {
		t.Fatalf("a second edit gave %d changes, %v:\n%s", len(changes), err, again)
	}
	got, _, err := edit([]byte(windows(src)), e)
	if errors.Is(err, errBehindMark) {
		got, _, err = edit([]byte(strings.TrimPrefix(windows(src), bom)), e)
		got = append([]byte(bom), got...)
	}
	alike := strings.Contains(src, "\n") && !strings.Contains(fmt.Sprint(err), "would become CRLF")
	if alike && string(got) != windows(string(out)) {
		t.Fatalf("with a BOM and CRLF: %q, %v; want %q", got, err, windows(string(out)))
	}
	return string(out)
}

func runExamples(t *testing.T, edit editor, examples []example) {
	for _, tt := range examples {
		t.Run(tt.name, func(t *testing.T) {
			before, want := sides(tt.file)
			if got := checkEdit(t, edit, before, tt.edits); got != want {
				t.Errorf("got:\n%s␃\nwant:\n%s␃", got, want)
			}
		})
	}
}

func runRefusals(t *testing.T, edit editor, refusals []refusal) {
	for _, tt := range refusals {
		t.Run(tt.want, func(t *testing.T) {
			out, _, err := edit([]byte(tt.file), tt.edits)
			if err == nil || out != nil || !strings.Contains(err.Error(), tt.want) ||
				strings.Contains(err.Error(), "secret") {
				t.Errorf("got %q, %v; want an error with %q that quotes no value", out, err, tt.want)
			}
		})
	}
}

func TestChangesShowOnlyChangedKeys(t *testing.T) {
	e := setting("SAME", 1, "NEW", true, "GONE", nil, "NEVER", nil, `ARGS["--a"]`, "x").adding("LIST", "b").by(",")
	_, got, err := Env([]byte("SAME=1\nGONE=old\nARGS=\"--a $A --token=secret\"\nLIST=a\n"), Shell, e)
	want := []Change{
		{`ARGS["--a"]`, new("$A"), new("x")},
		{"GONE", new("old"), nil},
		{"LIST", new("a"), new("a,b")},
		{"NEW", nil, new("true")},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		text, _ := json.Marshal(got)
		t.Errorf("got %s, %v", text, err)
	}
}

func TestMixedLineEndingsSurvive(t *testing.T) {
	got, _, err := Env([]byte("A=1\nB=2\r\n# caf\xe9\nC=3\r\n"), Auto, setting("A", 4, "B", 5, "D", 6))
	if want := "A=4\nB=5\r\n# caf\xe9\nC=3\r\nD=6\r\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestLists(t *testing.T) {
	runExamples(t, envAs(Auto), []example{
		{"add", adding("A", "b", "c", "a").by(","), "A=a«→,b,c»\n"},
		{"add to empty", adding("A", "b").by(","), "A=«→b»\n"},
		{"add creates", adding("A", "a", "b").by(","), "B=1\n«→A=a,b\n»"},
		{"padded", adding("A", "b", "c").by(","), "A=\"a, b«→, c»\"\n"},
		{"trailing separator", adding("A", "b").by(","), "A=a«→,b»,\n"},
		{"spaces", adding("A", "c").removing("A", "a").by(" "), "A=\"«a  →»b«→ c»\"\n"},
		{"whole items only", removing("A", "a").by(","), "A=«a,→»aa«,a→»,ba«,a→»\n"},
		{"remove the last", removing("A", "a").by(","), "A=«a→»\n"},
		{"remove from absent", removing("A", "a").by(","), "B=1\n"},
		{"set, add, remove", setting("A", []any{"a", 1}).adding("A", "c").removing("A", "a").by(","), "A=«x→1,c»\n"},
	})
}

func TestRefusalsOfAllEditors(t *testing.T) {
	runRefusals(t, envAs(Auto), []refusal{
		{setting("a b", 1), "", "is not a key"},
		{setting("A[0.5]", 1), "", "is not a key"},
		{setting("A", 1, `["A"]`, 2), "", "are the same key"},
		{Edits{Set: map[string]json.RawMessage{"A": nil}}, "", "not valid JSON"},
		{adding("A", "secret").removing("A", "secret").by(","), "", "both added and removed"},
		{adding("A", "x"), "A=secret\n", "give a separator"},
		{removing("A", "x"), "A=secret\n", "give a separator"},
		{setting("A", []string{"secret"}), "", "give a separator"},
		{adding("A", "secret,b").by(","), "", "holds the separator"},
		{adding("A", "").by(","), "", "is empty"},
		{setting("A", map[string]int{}), "", "must be a string"},
		{setting("A", "secret\x00"), "", "control or reserved character"},
		{adding("A", "\xff").by(","), "", "not valid UTF-8"},
		{setting("A", 1), "A=\"secret\n", "line 1: a quote is never closed"},
		{setting("A", 1), "\xff\xfeA\x00", "UTF-16"},
		{setting("A", 1), "A\x00=\x00", "UTF-16"},
		{setting("A", 1), "\nA=secret\rB=2", "line 2: readers disagree about a carriage return"},
	})
}
