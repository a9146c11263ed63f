package edit

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// fuzzEditor requires that an edit of any file is refused, or else is done after one go. judge gets each that set a
// value.
func fuzzEditor(
	f *testing.F, edit editor, judge func(t *testing.T, src, out []byte, key, value string), seeds ...[2]string,
) {
	for _, seed := range seeds {
		if _, _, err := edit([]byte(seed[0]), setting(seed[1], "new value")); err != nil {
			f.Fatalf("the seed %q is refused, so it tests nothing: %v", seed, err)
		}
		for how := range byte(5) {
			f.Add([]byte(seed[0]), seed[1], "new value", how)
		}
	}
	f.Fuzz(func(t *testing.T, src []byte, key, value string, how byte) {
		if !utf8.ValidString(key + value) {
			return // HCL has no such strings
		}
		e := []Edits{
			setting(key, value), setting(key, nil), adding(key, value), adding(key, value).by(","),
			removing(key, value).by(","),
		}[how%5]
		out, changes, err := edit(src, e)
		if err != nil {
			return
		}
		if changed := !bytes.Equal(src, out); changed != (len(changes) > 0) {
			t.Fatalf("changed is %v, with %d changes: %q", changed, len(changes), out)
		}
		if again, _, err := edit(out, e); err != nil || !bytes.Equal(again, out) {
			t.Fatalf("a second edit turned %q into %q, %v", out, again, err)
		}
		if how%5 == 0 {
			judge(t, src, out, key, value)
		}
	})
}

func FuzzEnv(f *testing.F) {
	fuzzEditor(f, envAs(Auto), func(t *testing.T, src, out []byte, key, value string) {
		text, _ := decode(src) // the edit has accepted both
		readers, _ := envParser{}.readers(Auto, text)
		for _, reader := range readers {
			want, err := ReadEnv(src, reader)
			if err != nil || key != "A" {
				continue
			}
			want[key] = value
			others := reader == Systemd || !strings.Contains(text, "$") // in a shell, B=$A follows A
			if got, err := ReadEnv(out, reader); err != nil || got[key] != value || others && !maps.Equal(got, want) {
				t.Fatalf("%s reads %q, %v; want %q, in %q", reader, got, err, want, out)
			}
		}
	}, [2]string{"# note\nA='a b'\r\nB=\"c \\\n d\"", "A"}, [2]string{"ARGS=\"--a=1 --b 2\"\n", `ARGS["--b"]`})
}

func FuzzShellEnv(f *testing.F) {
	fuzzEditor(f, envAs(Shell), func(t *testing.T, _, out []byte, key, value string) {
		if got, err := ReadEnv(out, Shell); key == "A" && (err != nil || got[key] != value) {
			t.Fatalf("read %q, %v, in %q", got, err, out)
		}
	}, [2]string{"export A=1 # note\nif x; then B=$(y); fi\n", "A"},
		[2]string{"ARGS=\"$ARGS --a=${B}\"\n", `ARGS["--a"]`})
}

func FuzzUnit(f *testing.F) {
	fuzzEditor(f, Unit, func(t *testing.T, src, out []byte, key, value string) {
		before, err := ReadUnit(src)
		if err != nil {
			return
		}
		after, err := ReadUnit(out)
		if err != nil || (!strings.Contains(key, "Environment") && !maps.Equal(before.Environment, after.Environment)) {
			t.Fatalf("the environment was %q, and is %q, %v, in %q", before.Environment, after.Environment, err, out)
		}
		if key == "Environment.A" && after.Environment["A"] != value {
			t.Fatalf("A is %q in %q", after.Environment["A"], out)
		}
	}, [2]string{
		"[Unit]\nAfter=a b\n[Service]\nEnvironment=A=1 \"B=2 3\"\n" +
			"ExecStart=/bin/x \\\n  --a=1 \\\n# note\n  --b 2\n", `ExecStart["--b"]`,
	},
		[2]string{
			"[Service]\nEnvironment=A=1\nEnvironment=\n", "Environment.A",
		}, [2]string{"[Unit]\nAfter=a\n", "Unit.After"})
}

func FuzzYAML(f *testing.F) {
	fuzzEditor(f, YAML, func(t *testing.T, src, out []byte, key, value string) {
		if yaml.Unmarshal(src, &struct{ A yaml.Node }{}) != nil {
			return // no struct holds it, as when a key is itself a map
		}
		var file struct{ A string }
		if err := yaml.Unmarshal(out, &file); key == "a" && (err != nil || file.A != value) {
			t.Fatalf("read %q, %v, in %q", file.A, err, out)
		}
	}, [2]string{"# note\na: |\n  text\nb: [1, {c: 'd'}] # end\n", "a"},
		[2]string{"b:\n- &y x\n- --flag=1\nc: *y\n", `b["--flag"]`}, [2]string{`{"a": {"b": ["c"]}}`, "a.b"},
		[2]string{`{"a": "\u00e9\n", "b": [1e3, null]}`, "a"}, [2]string{"b: &b {a: 1, c: [d]}\n<<: *b\n", "a"})
}

func FuzzYAMLDocument(f *testing.F) {
	fuzzEditor(f, inDocument(`{"kind": "B"}`), func(t *testing.T, src, out []byte, _, _ string) {
		before, err := decodeYAML(string(src))
		if err != nil {
			return
		}
		after, err := decodeYAML(string(out))
		if err != nil || len(after) != len(before) {
			t.Fatalf("%d documents became %d, %v, in %q", len(before), len(after), err, out)
		}
		changed := 0
		for i := range before {
			if canonical(before[i].Content[0]) != canonical(after[i].Content[0]) {
				changed++
			}
		}
		if changed > 1 {
			t.Fatalf("%d documents changed, in %q", changed, out)
		}
	}, [2]string{"---\nkind: A\na: |\n  x\n--- # b\nkind: B\na: [1]\n...\n---\n{\"a\": 1}\n", "a"},
		[2]string{"a: 1\r\n---\r\n{\"kind\": \"B\"}", "a.b"})
}

// FuzzTOML has the library's decoder judge, which shares only the grammar with the editor.
func FuzzTOML(f *testing.F) {
	fuzzEditor(f, TOML, func(t *testing.T, src, out []byte, key, value string) {
		var before, after map[string]any
		if toml.Unmarshal(bytes.TrimPrefix(src, []byte(bom)), &before) != nil {
			return
		}
		if err := toml.Unmarshal(bytes.TrimPrefix(out, []byte(bom)), &after); err != nil {
			t.Fatalf("%v, in %q", err, out)
		}
		if got, isText := after["a"].(string); key == "a" && isText && got != value {
			t.Fatalf("read %q, in %q", got, out)
		}
		k, _ := parseKey(key) // the edit has accepted it
		delete(before, k.path[0].name)
		delete(after, k.path[0].name)
		if fmt.Sprint(before) != fmt.Sprint(after) {
			t.Fatalf("%v became %v, in %q", before, after, out)
		}
	}, [2]string{"a = 'x' # note\r\nb.c = [\n 1, # one\n {d = 2},\n]\n[t.\"u.v\"]\nw = 2020-01-01", "a"},
		[2]string{"[[s]]\nk = [\"x\", 'y']\n[s.t]\n[[s]]\n", "s[0].k"}, [2]string{"a = {b.c = 1, d = []}\n", "a.b.e"},
		[2]string{"[a.b]\nc = \"\"\"\nx\"\"\"\n[z]\n[a.d]\n", "a"}, [2]string{"a = ['--b', '1']\n", `a["--b"]`})
}

// FuzzINI takes the syntax from the file's first line.
func FuzzINI(f *testing.F) {
	edit := func(src []byte, e Edits) ([]byte, []Change, error) {
		syntax, file, found := bytes.Cut(src, []byte("\n"))
		if !found {
			return nil, nil, errUnsafe
		}
		out, changes, err := INI(file, INISyntax(syntax), e)
		return slices.Concat(src[:len(src)-len(file)], out), changes, err
	}
	judge := func(t *testing.T, src, out []byte, key, value string) {
		_, changes, err := edit(out, setting(key, nil))
		if err != nil || strings.Contains(key, "-") { // a flag may be in a script, or occur twice
			return
		}
		if len(changes) != 1 || *changes[0].Before != value {
			t.Fatalf("%q became %q, which does not hold the value", src, out)
		}
	}
	fuzzEditor(f, edit, judge,
		[2]string{"auto\n; note\n[a]\nk = 1\r\nl: x\n  y\n[b c]\nk", "a.k"},
		[2]string{"plain\n[a]\nk = x \\\ny\n", "b.k"},
		[2]string{"mysql\n[m]\na-b = \"x#\" # note\nskip-c\n!includedir /d\n[m]\n", "m.a_b"},
		[2]string{"postgresql\na = 'x''y' # note\nb.c 1\n", "b.c"}, [2]string{"sysctl\n-a/b = 1\n", "a.b"},
		[2]string{"php\n[PHP]\na = \"x\ny\" ; note\n[PATH=/]\nb = E_ALL\n", "PHP.a"},
		[2]string{"sshd\nA \"b #\" # note\nMatch all\n\tA=c\n", "A"})
}

func FuzzLinePlace(f *testing.F) {
	f.Add("# note\r\nhost a\nlocal b", "^host", "host 1", "local b", true)
	f.Add("a\n\nb\n", "^$", "c", "d", false)
	f.Fuzz(func(t *testing.T, src, pattern, first, second string, before bool) {
		anchor, err := regexp.Compile(pattern)
		if err != nil || first == second {
			return
		}
		e := LineEdit{After: anchor}
		if before {
			e = LineEdit{Before: anchor}
		}
		edit := inTurn(e, first, second)
		out, _, err := edit([]byte(src), Edits{})
		if err != nil {
			return
		}
		if again, _, err := edit(out, Edits{}); err != nil || !bytes.Equal(again, out) {
			t.Fatalf("a second edit turned %q into %q, %v", out, again, err)
		}
		lines := func(file []byte) (all []string) {
			text, _ := decode(file) // the edit has accepted both
			for line := range strings.Lines(text) {
				all = append(all, strings.TrimSuffix(line, "\n"))
			}
			return all
		}
		got := lines(out)
		if i := slices.Index(got, first); i < 0 || !slices.Contains(got[i:], second) {
			t.Fatalf("the lines are out of order in %q", out)
		}
		listed := func(line string) bool { return line == first || line == second }
		if !slices.Equal(slices.DeleteFunc(got, listed), slices.DeleteFunc(lines([]byte(src)), listed)) {
			t.Fatalf("other lines changed in %q", out)
		}
	})
}
