package edit

import (
	"reflect"
	"testing"
)

func TestUnit(t *testing.T) {
	const s = "[Service]\n"
	runExamples(t, Unit, []example{
		{"continued", setting(`ExecStart["--name"]`, "b", `ExecStart["--dir"]`, "/b", `ExecStart["--auth"]`, true,
			`ExecStart["--new"]`, 1),
			"[Unit]\nDescription=etcd\n\n" + s + "ExecStart=/bin/etcd \\\n  --name «a→b» \\\n  --auth \\\n  " +
				"-dir=«/a→/b»«→ \\\n  --new=1»\nRestart=always\n"},
		{"remove flags", setting(`ExecStart["--a"]`, nil, `ExecStart["--c"]`, nil, `ExecStart["--e"]`, nil),
			s + "ExecStart=/bin/x« --a=0→» \\\n«  --a 1 \\\n→»# note\n  «--c →»--d« \\\n  --e=5→»\nUser=x\n"},
		{
			"remove after a comment", setting(`ExecStart["--b"]`, nil),
			s + "ExecStart=/bin/x \\\n# note\n  «--b→»\nUser=x\n",
		},
		{
			"commented-out flag", setting(`ExecStart["--a"]`, 2),
			s + "ExecStart=/bin/x \\\n#  --a=0 \\\n  --b«→ \\\n  --a=2»\n",
		},
		{"docker run, dangling backslash", setting(`ExecStart["--b"]`, 2, `ExecStart["--rm"]`, false, "User", "x"),
			s + "ExecStart=/bin/docker run --rm«→=false» image etcd \\\n\t--a 1«→ \\\n\t--b=2» \\\n\n«→User=x\n" +
				"»[Install]\n"},
		{"dangling at the end of the file", setting("User", "x"), s + "ExecStart=/bin/x \\\n«→\nUser=x\n»"},
		{
			"one quoted word a line", setting(`ExecStart["--ip"]`, "b", `ExecStart["--new"]`, 1),
			s + "ExecStart=/bin/k3s \\\n    server \\\n\t'--ip' \\\n\t'«a→b»'«→ \\\n\t'--new=1'» \\\n\n",
		},
		{
			"after variables", setting(`ExecStart["--a"]`, 1),
			s + "EnvironmentFile=-/etc/default/%p\nExecStart=/bin/etcd $DAEMON_ARGS«→ --a=1»\n",
		},
		{"switch before variables", setting(`ExecStart["--a"]`, "false"), s + "ExecStart=/bin/x --a«→=false» $ARGS\n"},
		{"line break in a script", setting(`ExecStart["--a"]`, "\n"), s + `ExecStart=/bin/sh -c 'x --a «1→"\n"»'`},
		{"values stay text", setting(`ExecStart["--a"]`, "5%i$X", `ExecStart["--b"]`, "a \"b\"\n\\", `ExecStart["--c"]`,
			"", `ExecStart["--d"]`, "-x"),
			s + `ExecStart=/bin/x --a=«%i→5%%i$$X» --b «1→"a \"b\"\n\\"» --c «1→""» --d« 1→=-x»` + "\n"},
		{"no variables after a colon", setting(`ExecStart["--a"]`, "$X"), s + "ExecStart=-:/bin/x --a=«1→$X»\n"},
		{
			"list with expansions", adding(`ExecStart["--urls"]`, "https://b").removing(`ExecStart["--urls"]`,
				"http://a").by(","), s + "ExecStart=/bin/x --urls=https://${IP}:%i,«http://a→https://b»\n",
		},
		{"bash -c", setting(`ExecStart["--dir"]`, "/a $b", `ExecStart["--new"]`, 1),
			s + `ExecStart=/bin/bash -c "GOMAXPROCS=$(nproc) /bin/etcd --name=\"${NAME}\" --dir=\"«${DIR}→/a ` +
				`\\$$b»\"«→ --new=1»"` + "\n"},
		{
			"continued script", setting(`ExecStart["--b"]`, 3),
			s + "ExecStart=/bin/sh -ec 'cd /; exec x --a=1 \\\n  --b=«2→3» 2>&1'\n",
		},
		{"shell options", setting(`ExecStart["--a"]`, 1), s + "ExecStart=/bin/bash -eo pipefail -c «x→\"x --a=1\"»\n"},
		{"a script file's -c", setting(`ExecStart["--a"]`, 1), s + "ExecStart=/bin/sh /start -c conf«→ --a=1»\n"},
		{
			"drop-in", setting(`ExecStart["--a"]`, 2),
			s + "ExecStartPre=/bin/x --a=1\nExecStart=\nExecStart=/bin/x --a=«1→2»\n",
		},

		{
			"variables", setting("Environment.A", "x y", "Environment.B", "5%$", "Environment.C", 3),
			s + "Environment=A=0\nEnvironment=«A=1→\"A=x y\"» B=\"«2→5%%$»\"\n«→Environment=C=3\n»User=x\n",
		},
		{
			"all flags in one variable", setting(`Environment.OPTS["--b"]`, 3, `Service.Environment.OPTS["--c"]`, 4),
			s + "Environment=\"OPTS=--a=%H \\\n  --b «2→3 --c=4»\"\n",
		},
		{
			"remove variables", setting("Environment.A", nil),
			s + "«Environment=A=0\n→»Environment=«A=1 →»B=2« \"A=3\"→»\n",
		},
		{
			"variable before a reset", setting("Environment.A", 1),
			s + "Environment=A=1\nEnvironment=\n«→Environment=A=1\n»",
		},
		{"empty file", setting("Environment.A", "x y"), "«→[Service]\nEnvironment=\"A=x y\"\n»"},

		{"directives", setting("CPUQuota", "50%", "Unit.Description", "b", "User", nil, "Install.WantedBy", "a.target"),
			"[Unit]\nDescription = «a→b»\n\n" + s +
				"«User=x\n→»Type=exec\n«→CPUQuota=50%\n\n[Install]\nWantedBy=a.target\n»"},
		{
			"lone quotes that are text", setting("Unit.Description", "etcd's peer", "ExecStop", `/bin/echo it\'s`),
			"[Unit]\nDescription=«a→etcd's peer»\n" + s + "«→ExecStop=/bin/echo it\\'s\n»",
		},
		{
			"list directive", adding("Unit.After", "c").removing("Unit.After", "a").by(" "),
			"[Unit]\nAfter=«a →»b«→ c»\n",
		},
		{"an emptied list is no reset", removing("Unit.After", "a").by(" "), "[Unit]\n«After=a\n→»"},
		{"no final newline", setting("User", "x"), s + "Type=exec«→\nUser=x\n»"},
	})
}

func TestUnitRefusals(t *testing.T) {
	const s = "[Service]\n"
	runRefusals(t, Unit, []refusal{
		{setting(`ExecStart["--a"]`, 1), s + "ExecStart=\n", "gives no ExecStart"},
		{setting(`ExecStart["--a"]`, 1), s + "ExecStart=/bin/x 'secret\n", "not closed"},
		{
			setting(`ExecStart["--a"]`, 1), s + "ExecStart=/bin/sh -c 'secret; b'\n",
			"line 2: the script has several commands",
		},
		{
			setting(`ExecStart["--a"]`, 1), s + "ExecStart=/bin/sh -c 'x --a=secret; y --a=2'\n",
			"several commands in the script have the flag",
		},
		{adding(`ExecStart["--a"]`, "x").by(","), s + "ExecStart=/bin/x --a $secret\n", "cannot be written here"},
		{
			removing(`ExecStart["--a"]`, "https://b").by(","), s + "ExecStart=/bin/x --a https://${secret}\n",
			"may come from a variable",
		},
		{setting(`ExecStart["--a"]`, nil), s + "ExecStart=/bin/x --a $secret\n", "its value or more arguments"},
		{setting("Environment.A", 1), s + "Environment=\"A=secret\n", "line 2: a quote is never closed"},
		{setting("Environment", `"A=secret`), s, "leaves a quote open"},
		{setting("ExecStart", "/bin/x 'secret"), s + "ExecStart=/bin/x\n", "leaves a quote open"},
		{setting("Socket.ExecStopPost", "/bin/echo secret's"), s, "leaves a quote open"},
		{removing("Environment", `2"`).by(" "), s + "Environment=\"A=secret 2\"\n", "leaves a quote open"},
		{setting("Unit.After", "c"), "[Unit]\nAfter=secret\nAfter=b\n", "lines 2 and 3 both give After"},
		{setting("User", "x\nUser=root"), s, "cannot be written here"},
		{setting("User", `x\`), s + "User=secret\nType=exec\n", "cannot be written here"},
		{setting("User", "x"), "[Service] # secret\n", "line 1: systemd rejects this section header"},
		{setting("A.B.C", 1), s, "not a key of a unit"},
		{setting("Environment.A-B", 1), s, "not a key of a unit"},
	})
}

func TestReadUnit(t *testing.T) {
	for file, want := range map[string]Service{
		"[Unit]\nExecStart=/no\n": {Environment: map[string]string{}},
		"[Service]\nExecStart=\n": {SetsExecStart: true, Environment: map[string]string{}},
		"[Service]\nExecStart=/old\nEnvironment=OLD=1\nEnvironment=\nEnvironment=A=1 \"B=%H \\\n$x\" junk\n" +
			"ExecStart=-@/bin/x \\\n; note\n  '--a=b c' $ARGS ${V}%i $$%% \\x41\\s\\q \\": {
			ExecStart: []string{"/bin/x", "--a=b c", "$ARGS", "${V}%i", "$%", `A \q`}, SetsExecStart: true,
			Environment: map[string]string{"A": "1", "B": "%H  $x"}, ResetsEnvironment: true,
		},
	} {
		if got, err := ReadUnit([]byte(windows(file))); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q reads %#v, %v", file, got, err)
		}
	}
}
