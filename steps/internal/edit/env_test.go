package edit

import (
	"maps"
	"testing"
)

func TestEnv(t *testing.T) {
	runExamples(t, envAs(Auto), []example{
		{
			"mixed quoting, commented defaults", setting("A", "x", "B", "y", "C", "z"),
			"# [member]\n#A=\"0\"\nA=\"«1→x»\"\n\nB='«2→y»'\n  C=«3→z»  \n",
		},
		{"only a comment", setting("A", "x"), "#A=\"0\"\n«→A=x\n»"},
		{"section lines", setting("A", "x"), "[member]\nA=«1→x»\n"},
		{"empty file", setting("A", "x"), "«→A=x\n»"},
		{"no final newline", setting("A", "x"), "B=1«→\nA=x\n»"},
		{"no final newline, in place", setting("B", 2), "A=1\nB=«1→2»"},
		{
			"equals in values", adding("C", "b=https://[fd00::2]:2380").by(","),
			"C=a=https://10.0.0.1:2380«→,b=https://[fd00::2]:2380»\n",
		},
		{"similar names", setting("ETCD_CERT", "x"), "ETCD_CERT=«1→x»\nETCDCTL_CERT=1\nETCD_CERT_FILE=1\n"},
		{"last duplicate", setting("A", 3), "A=1\nA=«2→3»\n"},
		{"null removes all", setting("A", nil), "«A=1\n→»B=2\n«A=\"3\n4\"\n→»# end\n"},
		{"export", setting("A", "x y", "B", 2), "#!/bin/sh\nexport A=«1→\"x y\"» # note\n«→B=2\n»"},
		{
			"quotes when needed", setting("A", "a#b", "B", "$x `y` \"z\" \\", "C", "it's", "D", "~"),
			"A=«1→a#b»\nB=«1→\"\\$x \\`y\\` \\\"z\\\" \\\\\"»\nC=«'1'→\"it's\"»\nD=«1→\"~\"»\n",
		},
		{"line break", setting("A", "x\nB=2"), "A=«1→\"x\nB=2\"»\n"},
		{"inside another value", setting("A", 2), "B='\nA=1\n'\n«→A=2\n»"},
		{"empty values", setting("A", "", "B", "x", "C", ""), "A=«1→»\nB=\"«→x»\"\n«→C=\n»"},
		{"spaces around equals", setting("A", 2, "B", "x y"), "A = «1→2»\n«→B=\"x y\"\n»"},
		{"after a dangling backslash", setting("B", 2), "A=1\\\n«→\nB=2\n»"},
		{"after a comment with a backslash", setting("B", 2), "# a \\\n«→\nB=2\n»"},
		{"no change", setting("A", "x y"), "A=x\\ y\n"},

		{
			"continued flags", setting(`O["--b"]`, "x", `O["--c"]`, nil, `O["--e"]`, 5),
			"O=\"--a=1 \\\n  --b «2→x» \\\n  «--c=3 \\\n  →»--d«→ --e=5»\"\n",
		},
		{"unquoted kubeadm flags", setting(`K["--b"]`, 3, `K["--c"]`, 4), "K=--a=1 --b=«2→3»«→ --c=4»\n"},
		{"empty kubeadm flags", setting(`K["--a"]`, 1), "K=\"«→--a=1»\"\n"},
		{"flags gain quotes", setting(`K["--b"]`, 2), "K=«--a=1→\"--a=1 --b=2\"»\n"},
		{"flag creates the variable", setting(`K["--a"]`, 1, `L["--a"]`, nil), "«→K=--a=1\n»"},
		{"flag with a space", setting(`K["--a"]`, "x y"), "K='«--a=1→\"--a=x y\"»'\n"},
		{"list in a flag", adding(`K["--a"]`, "z").removing(`K["--a"]`, "x").by(","), "K='-a=«x,→»y«→,z» -b'\n"},
		{"reassigned from itself", setting(`O["--a"]`, 3, `O["--b"]`, 4), "O=\"--a=1\"\nO=\"$O --b=«2→4»«→ --a=3»\"\n"},
		{"beside an expansion", adding("A", "c").by(","), "A=\"https://${IP}:1,b«→,c»\"\n"},
	})
}

func TestEnvForOneReader(t *testing.T) {
	runExamples(t, envAs(Shell), []example{
		{"comment", setting("A", 2), "A=«1→2» # note\n"},
		{
			"script", setting("A", 2, "C", 3), "set -a\n[ -f x ] && . x\nif true; then B=1; fi\n" +
				"A=«$(echo \"a) b\")→2»; export A\nexport B=1 C=«2→3»\n",
		},
		{"text is not an expansion", setting("A", "$B"), "A=«$B→\"\\$B\"»\n"},
		{"backslash at the end of the file", setting("A", `\`), `A=«→"\\"»`},
		{"after an expansion", adding("A", "x").by(" "), "A=$B«→\" x\"»\n"},
		{"item that no expansion can be", removing("A", "http://b").by(","), "A=\"https://$H«,http://b→»\"\n"},
	})
	runExamples(t, envAs(Systemd), []example{
		{"comment is value", setting("A", 2), "A=«1 # note→2»\n"},
		{"export is ignored", setting("A", 2), "export A=1\n«→A=2\n»"},
		{"no needless quotes", setting("A", "$x y", "B", " x"), "; note\nA=«1→$x y»\nB=«1→\" x\"»\n"},
		{"lower case", setting("name", "b"), "name = \"«a→b»\"\n"},
	})
}

func TestEnvRefusals(t *testing.T) {
	runRefusals(t, envAs(Auto), []refusal{
		{setting("A", 1), "# etcd\n\nname: secret\n", "line 3: this looks like YAML"},
		{setting("A", 1), "{\n  \"name\": \"secret\"\n}\n", "line 1: this looks like YAML"},
		{setting("A", 1), "[peer]\naddr = \"secret\"\n", "line 2: this looks like YAML, JSON or TOML"},
		{setting("A", 1), "\nA=secret # note\n", "line 2: a shell and systemd would read this value differently"},
		{setting("A", 1), "# note \\\nA=secret\n", "line 2: the comment above ends in a backslash"},
		{setting("A.b", 1), "", "not a variable"},
		{setting("A", "x\ny"), "A=1\r\n", "would become CRLF"},
		{setting(`O["--a"]`, nil), "O=--a=secret\nO=\"$O --b\"\n", "line 2: the flag may come from a variable"},
		{setting(`O["--a"]`, 1), "O=\"--a=secret $MORE\"\n", "may come from a variable"},
		{adding(`O["--a"]`, "x").by(","), "O=\"$O --b\"\n", "may come from a variable"},
		{removing("A", "x").by(","), "A=\"$B,secret\"\n", "may come from a variable"},
		{setting(`O["--a"]`, 1), "O=\"--b='secret\"\n", "quote in the arguments is not closed"},
		{removing(`O["--a"]`, "x").by(","), "O='--a x --a y'\n", "the flag is repeated"},
	})
	runRefusals(t, envAs(Shell), []refusal{
		{setting("A", 1), "A=secret b\n", "runs the words after this value"},
		{setting("A", 1), "if x; then\n  A=secret\nfi\n", "line 2: whether the shell keeps"},
		{setting("A", 1), "test -f x &&\n  A=secret\n", "line 2: whether the shell keeps"},
		{setting("A", 1), "f() {\n  A=secret\n}\n", "line 2: whether the shell keeps"},
		{setting("A", 1), "(\n  B=1\n  A=secret\n)\n", "line 3: whether the shell keeps"},
		{setting("A", 1), "A=secret\nunset A\n", "line 2: the variable is unset"},
		{setting("A", 1), "A+=secret\n", "+="},
		{setting("A", 1), "cat <<END\nA=secret\nEND\n", "here-documents"},
		{setting("A", nil), "A=secret; B=2\n", "shares its line"},
	})
	runRefusals(t, envAs("bash"), []refusal{{setting("A", 1), "", "unknown syntax"}})
}

func TestReadEnv(t *testing.T) {
	const file = "A=1 # note\nexport B=2\nC=\"$A ${B} $OTHER\"\nD='a' 'b'\nE=a\"b\"\nA=\"x\\y\"\n"
	shell := map[string]string{"A": `x\y`, "B": "2", "C": "1 2 $OTHER", "E": "ab"}
	for syntax, want := range map[Syntax]map[string]string{
		Systemd: {"A": `x\y`, "C": "$A ${B} $OTHER", "D": "ab", "E": `a"b"`},
		Shell:   shell,
		"":      shell,
	} {
		if got, err := ReadEnv([]byte(windows("HIDDEN=1\n"+file)), syntax); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q reads %q, %v; want %q", syntax, got, err, want)
		}
	}
}
