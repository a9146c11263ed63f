package edit

import "testing"

func TestTOML(t *testing.T) {
	const cri = `plugins["io.containerd.grpc.v1.cri"]`
	type object = map[string]any
	runExamples(t, TOML, []example{
		{"set", setting("a.k", "y"), "# note\n[a] # a\nk\t= '«x→y»' # k"},
		{"types", setting("a", true, "b", "1", "c", 1.5), "a = «1→true»\nb = «1→\"1\"»\nc = «\"\"→1.5»\n"},
		{"equal", setting("a", 16, "b", 1000, "c", "x"), "a = 0x10\nb = 1_000.0\nc = \"\"\"\nx\"\"\"\n"},
		{"float and date", setting("a", 2, "b", "2030-01-02"), "a = «1.5→2.0»\nb = «2020-01-01→2030-01-02»\n"},
		{"escapes", setting("a", "'\n\"\\"), "a = «'x'→\"'\\n\\\"\\\\\"»\n"},
		{"empty file", setting("a.b.c", 1, "d", 2), "«→d = 2\n\n[a.b]\nc = 1\n»"},
		{"root", setting("n", 1), "a = 1\n«→n = 1\n»\n[t]\n"},
		{
			"quoted header", setting(cri+".image", "b", cri+".n", 1),
			"[plugins]\n  [plugins.\"io.containerd.grpc.v1.cri\"]\n    image = \"«a→b»\"\n«→    n = 1\n»",
		},
		{
			"new table among its kin", setting(cri+`.mirrors["docker.io"].endpoint`, []string{"a"}),
			"  [plugins.'io.containerd.grpc.v1.cri']\n    a = 1\n«→\n" +
				"  [plugins.\"io.containerd.grpc.v1.cri\".mirrors.\"docker.io\"]\n    endpoint = [\"a\"]\n»\n[z]\n",
		},
		{"implied table", setting("a.k", 1), "[a.b]\nk = 1\n«→\n[a]\nk = 1\n»"},
		{"dotted", setting("t.a.c.d", 2), "[t]\na . b = 1\n«→a.c.d = 2\n»z = 1\n"},
		{"inline", setting("t.a", nil, "t.b.d", 2), "t = { «a = 1, →»b.c = 1«→, b.d = 2» }\n"},
		{"inline, empty", setting("t.a", 1, "u.a", nil), "t = {«→ a = 1 »}\nu = {« a.b = 1, a.c = 2 →»}\n"},
		{"item", setting("a[1][0].k", 2), "a = [[], [ # ]\n {k = «1→2»}]]\n"},
		{"add", adding("a", "x", "z"), "a = [ 'x', 'y'«→, 'z'» ]\n"},
		{"add a number", adding("a", "2", "1"), "a = [1«→, 2»]\n"},
		{"add creates", adding("a", "x", "y"), "«→a = [\"x\", \"y\"]\n»"},
		{"add a line", adding("a", "y"), "a = [\n  \"x\"«→,» # note\n«→  \"y\"\n»]\n"},
		{"add after a comma", adding("a", "y"), "a = [\n\t\"x\",\n«→\t\"y\",\n»]\n"},
		{"add to comments", adding("a", "y"), "a = [\n  # \"x\",\n«→  \"y\",\n»]\n"},
		{"remove", removing("a", "x"), "a = [\n«  \"x\", # x\n→»  \"y\"«, \"x\"→», # y\n]\n"},
		{"in a string", adding("a", "y").by(","), "a = \"x«→,y»\"\n"},
		{"flags", setting(`a["--b"]`, 2, `c["--d"]`, nil), "a = [\"--b\", \"«1→2»\"]\nc = 'x« --d=1→»'\n"},
		{"array of tables", setting("s[0].t.k", 1, "s[1].k", 3), "[[s]]\n«→\n[s.t]\nk = 1\n»[[s]]\nk = «2→3»\n"},
		{"one more table", setting("s[1]", object{"k": 2}), "[[s]]\nk = 1\n«→\n[[s]]\nk = 2\n»\n[z]\n"},
		{"fewer tables", setting("s", []object{{"k": 2}}), "«[[s]]\nk = 1\n→»[[s]]\nk = 2 # two\n"},
		{"whole table", setting("t", object{"a": 1, "c": 3}), "[t]\na = 1 # one\n«b = 2→c = 3»\n"},
		{"table to scalar", setting("t", 1), "a = 1\n«[t]\nb = 2→t = 1»\n"},
		{"delete a table", setting("a", nil), "v = 1\n«\n[a]\n# k\nk = 1\n→»\n[b]\nk = 1\n«[a.c]\n→»"},
		{"delete dotted", setting("a", nil), "«a.b = [\n1]\n→»c = 1\n«a.d = 1→»"},
		{"delete nothing", setting("a.b", nil, "c.d", nil), "a = 1\n"},
	})
	runRefusals(t, TOML, []refusal{
		{setting("a", 1), "a = 1\nb = secret\n", "line 2: this is not valid TOML"},
		{setting("a", 1), "b = 'secret'\nb = 2\n", "line 2: this key or table is defined already"},
		{setting("a", 1), "[b]\n[b]\n", "line 2: this key or table is defined already"},
		{setting("a.b", 1), "\na = 'secret'\n", "line 2: the value here is not a table"},
		{setting("s.k", 1), "[[s]]\n", "needs a position"},
		{setting("s[2].k", 1), "[[s]]\n", "no item at that position"},
		{setting("s[0]", 1), "[[s]]\n", "give it a map"},
		{setting("a[0]", nil), "a = [1]\n", "deleting by position"},
		{setting("a", []*int{nil}), "", "TOML has no null"},
		{setting("a", uint64(1<<63)), "", "too large"},
		{adding("a", "x"), "a = 'secret'\n", "give a separator"},
		{adding("a", "x"), "[a]\n", "neither a string nor an array"},
	})
}

func TestLinesBetweenTwoSplicesKeepTheirEndings(t *testing.T) {
	got, _, err := TOML([]byte("a.b = 1\nc = 1\r\nd = 1\na.e = 1\r\nf = 1\r\n"), setting("a", nil))
	if want := "c = 1\r\nd = 1\nf = 1\r\n"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
