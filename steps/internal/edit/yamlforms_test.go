package edit

import (
	"reflect"
	"strings"
	"testing"
)

func TestYAMLOverridesAMergedKey(t *testing.T) {
	const base = "base: &b\n  x: 1\n  l: [a]\n  m: {80: on, k: v}\n  args: [--a=1]\n"
	const user = base + "u:\n  <<: *b\n"
	runExamples(t, YAML, []example{
		{"set", setting("u.x", 2), user + "«→  x: 2\n»last: 1\n"},
		{"as it is", setting("u.x", 1, "u.m.k", "v", "u.m.none", nil).adding("u.l", "a"), user},
		{"overridden already", setting("u.x", 3), user + "  x: «2→3»\n"},
		{"add keeps the items", adding("u.l", "b"), user + "«→  l:\n    - a\n    - b\n»"},
		{"remove", removing("u.l", "a"), user + "«→  l: []\n»"},
		{"a key within keeps the others", setting("u.m.k", "w"), user + "«→  m:\n    80: on\n    k: w\n»"},
		{"a flag", setting(`u.args["--a"]`, 2), user + "«→  args:\n    - --a=2\n»"},
		{"several merges, in brackets", setting("u.x", 2), base + "u: {<<: [{y: 1}, *b]«→, x: 2»}\n"},
		{
			"a merge within", setting("u.m.y", 2),
			"a: &a {x: 1}\nb: &b\n  m: {<<: *a}\nu:\n  <<: *b\n«→  m:\n    <<: *a\n    \"y\": 2\n»",
		},
	})
	runRefusals(t, YAML, []refusal{
		{setting("u.x", nil), user, "cannot leave one out"},
		{setting("u.x", nil), user + "  x: secret\n", "cannot leave one out"},
		{setting("u.x", 2), base + "u:\n  x: secret\n  <<: *b\n", "move the merge above the key"},
		{
			setting("u.m.z", 2), "a: &a secret\nb: &b\n  m: {k: *a}\nc: &a 2\nu:\n  <<: *b\n",
			"lines 1 and 4 have the same anchor",
		},
	})
	_, got, err := YAML([]byte(user), setting("u.x", 2))
	if want := []Change{{"u.x", new("1"), new("2")}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestYAMLEditsOrdinaryFiles(t *testing.T) {
	a := setting("a", 2)
	runExamples(t, YAML, []example{
		{"JSON with escaped slashes", setting("a", "http://b/x"), `{"a":"http:\/\/«a→b»\/x","b":"\/"}`},
		{"JSON with a surrogate pair", setting("a", "😀 b"), `{"a": "\ud83d\uDE00 «a→b»", "b": "\ud800"}`},
		{"JSON with tabs around it", a, "\t{\"a\":\t«1→2»}\n\t\n"},
		{"JSON with a colon on the next line", a, "{\"a\"\n: «1→2»}\n"},
		{"JSON with a long key", a, `{"` + strings.Repeat("k", 2000) + `": 1«→, "a": 2»}`},
		{
			"JSON with characters that YAML forbids", a,
			"{\"b\": \"\x7f\u0085\u2028\uffff\", \"a\": «1→2», \"c\": 1e999}",
		},
		{"an escaped slash", setting("a", "x/z", "b", `x\/y`, "c", `\/`), "a: \"x\\/«y→z»\"\nb: x\\/y\nc: \"\\\\/\"\n"},
		{"tabs on idle lines", a, "b: 1\n\t\n \t\n\t# note\na: «1→2»\n"},
		{
			"tabs on idle lines, and in a block", setting("a", 2, "b", "x\n\t\ny\n"),
			"b: |\n  x\n  \t\n  y\nc: 1\n\t\na: «1→2»\n",
		},
		{"a tag that does not suit", setting("a", 2, "b", "x"), "a: «!!str 1→2»\nb: «!vault |\n  old→x»\n"},
		{"explicit keys", a, "? b\n: 1\n«→a: 2\n»"},
		{"the only key before an end marker", setting("a", nil), "«a: 1→{}»\n...\n"},
	})
}

func TestYAMLNamesWhatItDoesNotSupport(t *testing.T) {
	a := setting("a", 2)
	runRefusals(t, YAML, []refusal{
		{a, "b: |\n  \tsecret\n", "does not support a tab in the indentation or after a dash, as on line 2"},
		{a, "b: &$x secret\n", "does not support an anchor whose name"},
		{a, "b: {c\n  : secret}\n", "does not support a key in brackets whose colon is on a later line, as on line 2"},
		{a, "b: {c: :secret}\n", "starts with a colon"},
		{a, "? a\n? secret\n", "a key that is written with ?"},
		{a, "b: [secret\n", "a mistake there, or YAML that the editor does not support"},
	})
}
