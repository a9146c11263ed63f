package edit

import (
	"reflect"
	"testing"
)

func TestYAMLAdd(t *testing.T) {
	b := adding("tls-san", "b")
	runExamples(t, YAML, []example{
		{"indented", b, "tls-san:\n  - a\n«→  - b\n»token: x\n"},
		{"double quotes", b, "tls-san:\n    - \"a\"\n«→    - \"b\"\n»"},
		{"single quotes, blank lines", b, "x: 1\n\ntls-san:\n  - 'a'\n«→  - 'b'\n»\ny: 2\n"},
		{"unindented", b, "tls-san:\n-   a\n«→-   b\n»x: 1\n"},
		{"no final newline", b, "tls-san:\n  - a«→\n  - b\n»"},
		{"no final newline, trailing space", b, "tls-san:\n  - a «→\n  - b\n»"},
		{"key absent", b, "disable:\n- x\n«→tls-san:\n- b\n»"},
		{"key in a comment", b, "x: 1\n«→tls-san:\n  - b\n»# tls-san:\n#   - a\n"},
		{"leading marker", b, "---\n# note\n«→tls-san:\n  - b\n»"},
		{"comments only", b, "# note«→\ntls-san:\n  - b\n»"},
		{"empty file", b, "«→tls-san:\n  - b\n»"},
		{"comment for the next key", b, "tls-san:\n  - a # why\n«→  - b\n»# about x\nx: 1\n"},
		{"commented-out items", b, "tls-san: \n«→  - b\n»#  - a\nx: 1\n"},
		{"null", b, "tls-san:« ~→» # note\n«→  - b\n»"},
		{"quoted scalar", b, "tls-san:« \"a\"→» # note\n«→  - \"a\"\n  - \"b\"\n»x: 1\n"},
		{"empty string", b, "tls-san:« \"\"→»\n«→  - \"b\"\n»"},
		{"scalar is the item", b.removing("tls-san", "a"), "tls-san: b\n"},
		{"flow", b, "tls-san: [\"a\",\"c\"«→,\"b\"»]\n"},
		{"padded flow", b, "tls-san: [ a«→, b» ] # note\n"},
		{"empty flow", b, "tls-san: [«→b»]\n"},
		{"empty flow with a comment", b, "tls-san: [«→b» # none\n  ]\n"},
		{"flow on lines", b, "tls-san: [\n  a«→,» # note\n«→  b\n»]\n"},
		{"flow with a last comma", b, "tls-san: [\n  a,\n«→  b,\n»]\n"},
		{"comma string", b.by(","), "tls-san: a«→,b»\n"},
		{"comma string created", b.by(","), "x: 1\n«→tls-san: b\n»"},
		{"appending key", adding(`["tls-san+"]`, "b"), "tls-san+:\n  - a\n«→  - b\n»"},
		{"Terraform's style", b, "\"server\": null\n\"disable\":\n- \"x\"\n«→\"tls-san\":\n- \"b\"\n»"},
		{"JSON", b, "{\n  \"tls-san\": [\n    \"a\"«→,\n    \"b\"»\n  ]\n}"},
		{"JSON with tabs, key absent", b, "{\n\t\"x\": 1«→,\n\t\"tls-san\": [\n\t\t\"b\"\n\t]»\n}\n"},
		{"empty JSON", b, "{«→\"tls-san\": [\"b\"]»}\n"},
		{"after wide characters", b, "é: \"\u2028\"\nx: {ü: 1}\ntls-san: [é«→, b»]\n"},
		{"after a block scalar", b, "x: |\n  a\n\n  # b\n«→tls-san:\n  - b\n»\n"},
		{"before an unfinished block scalar", b, "«→tls-san:\n  - b\n»x: |\n  a"},
		{"beside anchors", b, "x: &x {a: 1}\n<<: *x\ntls-san: &unused\n  - a\n«→  - b\n»"},
		{"risky items",
			adding("s", "*.a", "::1", "fd00::", "yes", "On", "1.5", "1:30", "a #b", "", "fd00::1", "10.0.0.1"),
			"s:\n- a\n«→- \"*.a\"\n- \"::1\"\n- \"fd00::\"\n- \"yes\"\n- \"On\"\n- \"1.5\"\n- \"1:30\"\n- \"a #b\"\n" +
				"- \"\"\n- \"fd00::1\"\n- \"10.0.0.1\"\n»"},
		{"risky in flow", adding("s", "fd00::1"), "s: [a«→, \"fd00::1\"»]\n"},
	})
}

func TestYAMLRemove(t *testing.T) {
	a := removing("s", "a")
	runExamples(t, YAML, []example{
		{"every occurrence", a, "s:\n«  - a # why\n→»  # about b\n  - b\n«  - 'a'\n→»"},
		{"last item", a, "s:«→ []» # note\n«  - a\n→»x: 1\n"},
		{"flow", a, "s: [«a, →»b, «a, →»c«, a→»]\n"},
		{"flow on lines", a, "s: [\n«  a, # why\n→»  b, # note\n«  a\n→»]\n"},
		{"JSON", a, "{\"s\": [\n  \"b\"«,\n  \"a\"→»\n]}\n"},
		{"absent", a, "x: 1\n"},
		{"key", setting("s", nil), "x: 1\n«s:\n  - a\n  - b: |\n      c\n→»\ny: 2\n"},
		{"key with no value", setting("s", nil), "«s:\n→»x: 1\n"},
		{"only key", setting("s", nil), "# note\n«s: 1\n→»"},
		{"only nested key", setting("x.s", nil), "x:«→ {}»\n«  s: 1\n→»"},
		{"key after a dash", setting("l[0].a", nil), "l:\n- «a: 1\n  →»b: 2\n"},
		{"only JSON key", setting("s", nil), "{«\n  \"s\": 1\n→»}\n"},
	})
}

func TestYAMLSet(t *testing.T) {
	runExamples(t, YAML, []example{
		{
			"kubeconfig", setting("clusters[0].cluster.server", "https://b:6443"),
			"clusters:\n- cluster:\n    server: \"https://«a→b»:6443\" # note\n  name: a\n",
		},
		{
			"types", setting("a", "1", "b", 1, "c", true, "d", "yes"),
			"a: «1→\"1\"»\nb: «'1'→1»\nc: True\nd: «yes→\"yes\"»\n",
		},
		{"empty value", setting("a", "x"), "a:«→ x» # note\nb:\n"},
		{"single quotes", setting("a", "it's", "b", "x\ny"), "a: '«x→it''s»'\nb: «'x'→\"x\\ny\"»\n"},
		{
			"missing parents", setting(`metadata.annotations["a.b/c"]`, "x"),
			"metadata:\n   name: a\n«→   annotations:\n      a.b/c: x\n»spec: {}\n",
		},
		{"odd key", setting(`["odd: key"].x`, 1), "«→\"odd: key\":\n  x: 1\n»"},
		{"flow map", setting("m.a", 2, "m.b.c", "x,y"), "m: {a: «1→2, b: {c: \"x,y\"}»}\n"},
		{"map in a list", setting("l[0].b", 2), "l:\n  - a: 1\n«→    b: 2\n»  - c\n"},
		{
			"whole list", setting("l", []any{"x", map[string]any{"a": 1, "b": []int{}}}),
			"l: # note\n- «a\n- b→x\n- a: 1\n  b: []»\nx: 1\n",
		},
		{"map to scalar", setting("m", "x"), "m:«→ x» # note\n«  a: 1\n→»"},
		{"scalar on several lines", setting("a", 1, "b", 2), "a: «x\n  y→1»\nb: «>-\n  x\n  y→2»\nc: 3\n"},
		{"literal block", setting("a", "x\nz\nw\n"), "a: | # note\n  x\n  «y→z\n  w»\nb: 1\n"},
		{"same map in another order", setting("m", map[string]int{"a": 1, "b": 2}), "m: {b: 2, a: 1}\n"},
		{"dashed key in a map", setting(`m["--a"]`, 2), "m:\n  --a: «1→2»\n"},
		{
			"JSON", setting("a", "<é>\n", "b.c", 1),
			"{\n    \"a\": \"«x→<é>\\n»\",\n    \"b\": «null→{\n        \"c\": 1\n    }»\n}\n",
		},
	})
}

func TestYAMLFlags(t *testing.T) {
	runExamples(t, YAML, []example{
		{"pod",
			setting(`spec.containers[0].command["--a"]`, 2, `spec.containers[0].command["--b"]`, nil,
				`spec.containers[0].command["--c"]`, "x").adding(`spec.containers[0].command["--urls"]`, "https://b").
				by(","),
			"spec:\n  containers:\n  - command:\n    - etcd\n    - --a=«1→2»\n«    - --b=1\n" +
				"→»    - --urls=https://a«→,https://b\n    - --c=x»\n    image: etcd\n"},
		{"environment", setting("env[0].value", "b"), "env:\n- name: ETCD_NAME\n  value: «a→b»\n"},
		{
			"separate items", setting(`args["--a"]`, 2, `args["--b"]`, nil, `args["--c"]`, "-x"),
			"args: [\"--a\", \"«1→2»\", «\"--b\", \"1\", →»\"--c«\", \"1→=-x»\"]\n",
		},
		{"list absent", setting(`args["--a"]`, 1), "x: 1\n«→args:\n  - --a=1\n»"},
		{"string", setting(`args["--a"]`, 2, `args["--b"]`, 3), "args: --a «1→2 --b=3»\n"},
		{"JSON with sh -c", setting(`command["--a"]`, "x y", `command["--c"]`, 3),
			`{"command": ["/bin/sh", "-c", "if [ -e x ]; then x --a 0; fi; ` +
				`exec etcd --a «1→\"x y\"» --b=2«→ --c=3» 1\u003e\u003e/log 2>&1"]}`},
		{"block script", setting(`args["--a"]`, 2, `args["--c"]`, 3),
			"command: [/bin/sh, -c]\nargs:\n- |\n  #!/bin/sh\n  set -e\n" +
				"  exec etcd \\\n    --a=«1→2» \\\n    --b=\"$B\"«→ \\\n    --c=3»\nimage: x\n"},
		{
			"block script with no flags", setting(`args["--a"]`, 1),
			"args:\n- -c\n- |\n  . /etc/etcd.conf\n  exec etcd«→ --a=1»\n",
		},
		{
			"folded script", setting(`args[0]["--b"]`, nil, `args[0]["--c"]`, 4),
			"args:\n- >-\n  etcd --a=1\n  «--b=2\n  →»--c=«3→4»\n",
		},
		{"passed through the shell", setting(`args["--a"]`, 2), "args: [sh, -c, 'x \"$@\"', x, --a=«1→2»]\n"},
	})
}

func TestYAMLRefusals(t *testing.T) {
	runRefusals(t, YAML, []refusal{
		{setting("a", 1).adding("s", "b"), "x: 1\ns: [secret]\n\ns: [b]\n", `s: lines 2 and 4 both have the key "s"`},
		{setting("b.x", 1), "a: &a {x: secret}\nb: *a\n", "line 2: the value is an alias"},
		{setting("a.x", 1), "a: &a {x: secret}\nb: *a\n", "line 1: the alias on line 2"},
		{setting(`a["--x"]`, 1), "a: [&x --x=secret]\nb: *x\n", "line 1: the alias on line 2"},
		{setting("a", nil), "a: [&x secret]\nb: *x\n", "line 1: the alias on line 2 needs an anchor"},
		{setting("a", 1), "a: secret\n---\nb: 1\n", "line 2: a second YAML document"},
		{setting("a", 1), "a: *secret\n", "unknown anchor"},
		{setting("a", 1), "a: 1\nb: secret: x\n", "line 2: "},
		{setting("a.b", 1), "a: secret\n", "line 1: the value here is not a map"},
		{setting("a[1]", 1), "a: [secret]\n", "no list item at that position"},
		{setting("a[0]", nil), "a: [secret]\n", "deleting by position"},
		{adding("a", "x"), "a: {b: secret}\n", "is a map, not a list"},
		{removing("a", "x"), "a: secret\n", "give a separator"},
		{setting(`a["--x"]`, 1), "a: [{b: secret}]\n", "not arguments"},
		{setting(`a["--x"]`, 1), "a: [sh, -c]\n", "the list that holds the script"},
		{setting(`a["--x"]`, 2).adding("a", "--x=1"), "a: []\n", "contradict each other"},
	})
}

func TestYAMLChangesTellTypesApart(t *testing.T) {
	_, got, err := YAML([]byte("a: 1\nb: x\n"), setting("a", "1").adding("b", "y"))
	want := []Change{
		{"a", new("1"), new(`"1"`)},
		{"b", new("x"), new(`["x", "y"]`)},
	}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestReadYAML(t *testing.T) {
	file := []byte(windows("base: &b {x: 1, y: 2}\nm: &m {y: 3, <<: [*b, {x: 9}, *m]}\nd: 1\nd: '2'\nnone:\n" +
		"l: [--a, b, *b]\nargs: [--a, b]\n"))
	for key, want := range map[string]string{
		"m.x": "1", "m.y": "3", "d": "2", "l[2].y": "2", `args["--a"]`: "b",
		"m.z": "", "none": "", "none.x": "", "d.x": "", "l[3]": "", `args["--c"]`: "",
	} {
		if got, found, err := ReadYAML(file, key); err != nil || got != want || found != (want != "") {
			t.Errorf("%s reads %q, %v, %v; want %q", key, got, found, err, want)
		}
	}
	if _, _, err := ReadYAML(file, "l"); err == nil {
		t.Error("a list was read as a scalar")
	}
}
