package edit

import (
	"bytes"
	"maps"
	"strings"
	"testing"
	"unicode/utf8"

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
