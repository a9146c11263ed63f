package edit

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"maps"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"
)

// TestMain fixes the seed. To explore, pass -rapid.seed=0 -rapid.checks=N.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
	m.Run()
}

func pick[T any](t *rapid.T, label string, options ...T) T {
	return rapid.SampledFrom(options).Draw(t, label)
}

// awkward draws text made of what quoting rules care about.
func awkward(t *rapid.T, label string) string {
	parts := []string{"a", "1", "é", "😀", "\u2028", "yes", "$x", "${x}", "%i", "--", "\n", "\t", ": ", " #"}
	parts = append(parts, strings.Split(` "'\$%#;&=,:~*-[]{}()<>|!`+"`", "")...)
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(parts), 0, 5).Draw(t, label), "")
}

// lines draws a file from templates, in which @ stands for a name.
func lines(t *rapid.T, names []string, templates ...string) string {
	var file string
	for range rapid.IntRange(0, 5).Draw(t, "lines") {
		file += strings.ReplaceAll(pick(t, "line", templates...), "@", pick(t, "name", names...)) + "\n"
	}
	if rapid.Bool().Draw(t, "no final newline") {
		return strings.TrimSuffix(file, "\n")
	}
	return file
}

// setOrDelete draws an edit of one key, and makes it to want as well.
func setOrDelete(t *rapid.T, want map[string]string, key, name string) Edits {
	if rapid.IntRange(0, 4).Draw(t, "delete") == 4 {
		delete(want, name)
		return setting(key, nil)
	}
	want[name] = awkward(t, "value")
	return setting(key, want[name])
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func checkComments(t *rapid.T, before, after string) {
	if strings.Count(before, "# keep") != strings.Count(after, "# keep") {
		t.Fatalf("a comment was lost:\n%s", after)
	}
}

func drawEnv(t *rapid.T) string {
	return lines(t, []string{"A", "B", "AB"}, "", "# keep @=0", "@=", "@=a", " @='a \"b' ", `@="a \$b\\"`, `@=a\ b`,
		"@=\"a \\\n b\"", `@='a'"b"`)
}

func TestEnvProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, syntax := drawEnv(t), pick(t, "syntax", Auto, Shell, Systemd)
		want := must(ReadEnv([]byte(src), syntax))
		out := checkEdit(t, envAs(syntax), src, setOrDelete(t, want, "A", "A"))
		checkComments(t, src, out)
		for _, reader := range []Syntax{Shell, Systemd} {
			if syntax == reader || syntax == Auto {
				if got := must(ReadEnv([]byte(out), reader)); !maps.Equal(got, want) {
					t.Fatalf("%s reads %q, want %q, in:\n%s", reader, got, want, out)
				}
			}
		}
	})
}

// sh runs a script and returns the NUL-terminated fields that it prints.
func sh(t *rapid.T, dir, script string) []string {
	cmd := exec.Command("/bin/sh", "-c", script)
	cmd.Dir = dir
	cmd.Env = []string{"HOME=" + dir}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s, from:\n%s", err, out, script)
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

func TestEnvAgreesWithSh(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		src := pick(t, "head", "", "export B=1 # note\n", "B=1\nA=\"$B\"x\n") + drawEnv(t)
		want := must(ReadEnv([]byte(src), Shell))
		out := checkEdit(t, envAs(Shell), src, setOrDelete(t, want, "A", "A"))
		got := sh(t, dir, out+"\n"+`printf '%s\0' "$A" "$B" "$AB"`)
		if !slices.Equal(got, []string{want["A"], want["B"], want["AB"]}) {
			t.Fatalf("sh reads %q, want %q, in:\n%s", got, want, out)
		}
	})
}

func TestScriptFlagAgreesWithSh(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		script := `printf '%s\0' --z ` +
			pick(t, "flag", "", "--a=1", "--a 1", `--a="1 2"`, `'--a' '1'`, "\\\n --a=$x") + " --b=2"
		value := awkward(t, "value")
		out := checkEdit(t, YAML, string(must(yaml.Marshal([]string{"sh", "-c", script}))),
			setting(`[2]["--a"]`, value))
		var command []string
		if err := yaml.Unmarshal([]byte(out), &command); err != nil {
			t.Fatal(err)
		}
		args := sh(t, dir, command[2])
		a, _ := Flag(args, "--a")
		if b, _ := Flag(args, "--b"); a != value || b != "2" {
			t.Fatalf("sh passes %q, from:\n%s", args, out)
		}
	})
}

func TestUnitFlagProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		inShell := rapid.Bool().Draw(t, "in a shell")
		line := "/bin/x"
		for range rapid.IntRange(0, 4).Draw(t, "flags") {
			form := pick(t, "form", "--@=1", "--@ 1", "-@=${V}", "--@='1 %i'", "'--@' '1'", "--@")
			line += pick(t, "gap", " ", " \\\n  ") + strings.ReplaceAll(form, "@", pick(t, "name", "a", "b", "ab"))
		}
		if inShell {
			line = `/bin/sh -c "` + line + `"`
		}
		src := "[Service]\n# keep\nExecStart=" + line + pick(t, "end", "", "\n", " \\\n", " \\\n# keep\n\nUser=x\n")
		read := func(file string) map[string]string {
			args := must(ReadUnit([]byte(file))).ExecStart
			flags := map[string]string{}
			if inShell {
				args = Words(args[2])
			}
			for _, name := range []string{"a", "b", "ab"} {
				if value, found := Flag(args, name); found {
					flags[name] = value
				}
			}
			return flags
		}
		want := read(src)
		out := checkEdit(t, Unit, src, setOrDelete(t, want, `ExecStart["--a"]`, "a"))
		checkComments(t, src, out)
		if got := read(out); !maps.Equal(got, want) {
			t.Fatalf("got %q, want %q, in:\n%s", got, want, out)
		}
	})
}

func TestUnitEnvironmentProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := "[Service]\n" + lines(t, []string{"A", "B", "AB"}, "# keep", "Environment=", "Environment=@=1",
			`Environment="@=1 %H" C=2`, "Environment=C=3 \\\n# keep\n @='a\\tb'", "User=@")
		want := must(ReadUnit([]byte(src))).Environment
		out := checkEdit(t, Unit, src, setOrDelete(t, want, "Environment.A", "A"))
		checkComments(t, src, out)
		if got := must(ReadUnit([]byte(out))).Environment; !maps.Equal(got, want) {
			t.Fatalf("got %q, want %q, in:\n%s", got, want, out)
		}
	})
}

func TestLineProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src := lines(t, []string{"a", "b"}, "", "# keep", "@", "old")
		e := LineEdit{
			Line:   "new" + strings.ReplaceAll(awkward(t, "line"), "\n", ""),
			Match:  regexp.MustCompile("^old$"),
			Absent: rapid.Bool().Draw(t, "absent"),
		}
		out := checkEdit(t, e.asEditor, src, Edits{})
		others := func(file, except string) (kept []string) {
			for line := range strings.Lines(file) {
				line = strings.TrimSuffix(line, "\n")
				if line != except {
					kept = append(kept, line)
				}
			}
			return kept
		}
		if strings.Contains(out, e.Line) == e.Absent || !slices.Equal(others(out, e.Line), others(src, "old")) {
			t.Fatalf("got:\n%s", out)
		}
	})
}

// drawYAML draws a map m with keys a, b and c, of which c may hold a list.
func drawYAML(t *rapid.T) string {
	lists := []string{
		"", " []", " [x, y]", " [\n    x, # why\n    y\n    ]", "\n  - x\n  - 'y'", "\n    - \"x\" # why\n\n    - z",
		"\n  - |\n    x\n  - x",
	}
	values := append([]string{
		" x", " x # why", " 'x y'", ` "x\ty"`, " 1", " ~", " x\n   y", " 'x\n\n   y'", " |\n    x\n     y",
		" >-\n    x\n    y", " {k: v}", "\n    k: v\n    l:", " &n x", " &n\n    k: v",
	}, lists...)
	src := pick(t, "head", "", "---\n", "# keep\n\n") + "m:\n"
	for _, name := range rapid.Permutation([]string{"a", "b", "c"}).Draw(t, "keys") {
		if name == "c" {
			src += "  c:" + pick(t, "list", lists...) + "\n"
		} else {
			src += "  " + name + ":" + pick(t, "value", values...) + "\n"
		}
		src += pick(t, "between", "", "\n", "# keep\n")
	}
	src += pick(t, "tail", "z: 1", "z: 1\n")
	switch pick(t, "format", "yaml", "yaml", "json", "indented json") {
	case "json":
		return string(must(json.Marshal(load(src))))
	case "indented json":
		return string(must(json.MarshalIndent(load(src), "", "  ")))
	}
	return src
}

func load(src string) (data map[string]any) {
	if err := yaml.Unmarshal([]byte(src), &data); err != nil {
		panic(fmt.Sprint(err, "\n", src))
	}
	return data
}

func TestYAMLProperties(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		src, text := drawYAML(t), awkward(t, "text")
		want := load(src)
		m := want["m"].(map[string]any)
		list, _ := m["c"].([]any)
		var e Edits
		switch name := pick(t, "key", "a", "new"); pick(t, "verb", set, unset, add, remove) {
		case set:
			m[name] = pick[any](t, "new value", text, text+"x\ny\n", 2, []any{}, []any{text, []any{1}},
				map[string]any{text: map[string]any{"k": text}})
			e = setting("m."+name, m[name])
		case unset:
			delete(m, name)
			e = setting("m."+name, nil)
		case add:
			m["c"] = append(list, text)
			e = adding("m.c", text)
		case remove:
			e = removing("m.c", "x")
			if list != nil {
				m["c"] = slices.DeleteFunc(list, func(item any) bool { return item == "x" })
			}
		}
		out := checkEdit(t, YAML, src, e)
		checkComments(t, src, out)
		if got := load(out); !reflect.DeepEqual(got, want) || json.Valid([]byte(src)) != json.Valid([]byte(out)) {
			t.Fatalf("got %q, want %q, in:\n%s", got, want, out)
		}
	})
}
