package edit

import "testing"

func iniAs(syntax INISyntax) editor {
	return func(src []byte, e Edits) ([]byte, []Change, error) { return INI(src, syntax, e) }
}

func TestINI(t *testing.T) {
	runExamples(t, iniAs("auto"), []example{
		{"set", setting("a.k", 2), "; note\n[a]\nk\t=  «1→2» \n[b]\nk = 1"},
		{"new key", setting("a.n", "x y"), "[a]\n\tk=1\n«→\tn=x y\n»\n# about b\n[b]\n"},
		{"empty section", setting("a.n", 1), "[a] ; note\n«→n = 1\n»[b]\n"},
		{"new section", setting("b.k", 1), "[a]\nk: 1«→\n\n[b]\nk: 1\n»"},
		{"empty file", setting("a.k", 1, "a.l", true), "«→[a]\nk = 1\nl = true\n»"},
		{"before sections", setting("k", 1), "# file\n\n«→k = 1\n»# about a\n[a]\n"},
		{"odd section", setting(`["a.b c"].k`, 2), "[ a.b c ]\nk = «1→2»\n"},
		{"dotted key", setting("a.b.c", 2), "[a]\nb.c = «1→2»\n"},
		{"spaced key", setting(`a["b c"]`, 2), "[a]\nb c = «1→2»\n"},
		{"dotted key alone", setting(`["vm.swappiness"]`, 1), "vm.swappiness=«60→1»\n"},
		{"no delimiter", setting("port", 2, "bind", "all"), "port «1→2»\n«→bind all\n»"},
		{"empty value", setting("a.k", 1), "[a]\nk =«→ 1»\n"},
		{"delete all", setting("a.k", nil), "[a]\n«k = 1\n→»l = 1\n[b]\nk = 1\n[a]\n«k = 2 ; note→»"},
		{"delete nothing", setting("b.k", nil), "[a]\n"},
		{"list", adding("a.k", "z").removing("a.k", "x").by(","), "[a]\nk = «x, →»y«→, z»\n"},
		{"flag", setting(`a.k["--b"]`, 2), "[a]\nk = --a --b=«1→2»\n"},
		{"after a long value", setting("a.n", 1), "[a]\nk = x\n  y\n\n  z = 1\n«→n = 1\n»"},
	})
	runExamples(t, iniAs("plain"), []example{
		{"as written", setting("databases.app", "host=b password='#'"), "[databases]\napp = host=«a→b password='#'»\n"},
		{"include", setting("p.k", 1), "[p]\n%include /x.ini\nl = 1\n«→k = 1\n»"},
	})
	runRefusals(t, iniAs("auto"), []refusal{
		{setting("a[0]", 1), "", "not a key of an INI file"},
		{setting("a.k", 1), "[a]\nk = secret ; note\n", "line 2: readers differ on the quote"},
		{adding("a.k", "x").by(","), "[a]\nk = 'x,secret'\n", "line 2: readers differ on the quote"},
		{setting("a.k", "secret#"), "[a]\n", "need quotes"},
		{setting("k", "10.0.0.1"), "k = 1\n", "need quotes"},
		{setting("a.k", "secret\nb"), "[a]\n", "no way to write a line break"},
		{setting("a.k", 1), "[a]\nk = secret\nk = 1\n", "lines 2 and 3 both have the key"},
		{setting("a.k", 1), "[a]\nk = secret\n  more\n", "line 2: indentation or a backslash"},
		{setting("a.l", nil), "[a]\nk = secret \\\nl = 1\n", "line 3: indentation or a backslash"},
		{setting("a.b_c", 1), "[a]\nb-c = secret\n", "line 2: some readers take this for the same key"},
		{setting("SetEnv", "x"), "SetEnv A=secret\n", "line 1: some readers take this for the same key"},
		{setting("a.k", 1), "[A]\n", "line 1: the section is spelled differently"},
		{setting("a.b.k", 1), "[a.b]\n", `write the key as ["a.b"]["k"]`},
		{setting("vm.swappiness", 1), "net.core.somaxconn = 1\n", `write yours as ["vm.swappiness"]`},
		{setting(`a["k=l"]`, 1), "[a]\n", "cannot be written here"},
		{adding("a.k", "x").by(","), "[a]\nk\n", "has no value"},
		{setting("k", 2), bom + "k = 1\n", "byte order mark"},
	})
}

func TestMySQL(t *testing.T) {
	runExamples(t, iniAs("mysql"), []example{
		{"comment", setting("mysqld.port", 2), "[mysqld]\nport\t\t= «1→2» # note\n"},
		{"spellings", setting("mysqld.a_b", 2, "mysqld.c", 2), "[MySQLd]\na-b=«1→2»\nloose-c=«1→2»\n"},
		{"bare, as it is", setting("mysqld.skip_name_resolve", true), "[mysqld]\nskip-name-resolve # note\n"},
		{"bare, new", setting("m.log-bin", true), "[m]\na = 1\n«→log-bin\n»\n!includedir /etc/mysql/conf.d/\n"},
		{"bare gets a value", setting("m.log-bin", "/b"), "[m]\nlog-bin«→ = /b» # note\n"},
		{"value gets bare", setting("m.read_only", true), "[m]\nread_only« = 0→» # note\n"},
		{"repeated section", setting("m.a", 3, "m.n", 1), "[m]\na=1\n[c]\n[m]\na=«2→3»\n«→n=1\n»"},
		{"quotes", setting("m.a", `x#"\`, "m.b", "y"), "[m]\na = «1→\"x#\\\"\\\\\"»\nb = '«#→y»' # note\n"},
		{"swap", setting("m.log-bin", true, "m.skip-log-bin", nil), "[m]\n«skip-→»log-bin\n"},
	})
	runRefusals(t, iniAs("mysql"), []refusal{
		{setting("m.log-bin", true), "[m]\nskip-log-bin\n", "also has skip-log-bin"},
		{setting("m.a-b", 1, "m.a_b", 2), "[m]\n", "are the same key"},
		{setting("m.binlog_do_db", "c"), "[m]\nbinlog-do-db=secret\nbinlog-do-db=b\n", "both have the key"},
	})
}

func TestPostgreSQL(t *testing.T) {
	runExamples(t, iniAs("postgresql"), []example{
		{"quoted", setting("listen_addresses", "*"), "listen_addresses = '«localhost→*»'\t\t# what's this\n"},
		{"no equals", setting("port", 2, "a", "b"), "Port «1→2»#note\na«'c→ = 'b»'\n"},
		{"last wins", setting("work_mem", "8MB"), "work_mem = 1MB\n#work_mem = 4MB\nwork_mem = «2→8»MB\n"},
		{"new", setting("a.b", "x.y", "c", "1.5GB", "d", ""), "#c = 1\n«→a.b = 'x.y'\nc = '1.5GB'\nd = ''\n»"},
		{"escapes", setting("a", `it's \ #`), "a = «off→'it''s \\\\ #'» # note\n"},
		{"as it is", setting("a", "'A\t"), "a = '\\'\\101\\t'\n"},
		{"list", adding("libraries", "b").by(","), "libraries = «a→'a,b'»\n"},
	})
}

func TestPHP(t *testing.T) {
	runExamples(t, iniAs("php"), []example{
		{"with a section", setting("PHP.memory_limit", "1G"), "[PHP]\nmemory_limit = «128M→1G» ; note\n"},
		{"anywhere", setting("PHP.a", 3, "date.timezone", "UTC"), "a=1\n[X]\na=«2→3»\ndate.timezone=«→UTC»"},
		{"new in its section", setting("Date.date.timezone", "UTC"), "[Date]\n«→date.timezone = UTC\n»;x =\n[Y]\n"},
		{"section as the prefix", setting("opcache.enable", 1), "[opcache]\n«→opcache.enable = 1\n»"},
		{"not for one path", setting("a", 2), "[PHP]\n«→a = 2\n»[PATH=/www]\na = 1\n"},
		{"quotes", setting("a", "x;y=z", "b", "None"), "a = «1→\"x;y=z\"»\nb = «None→\"None\"»\n"},
		{"levels", setting("a", "E_ALL & ~E_NOTICE"), "a = E_ALL«→ & ~E_NOTICE»\n"},
		{"several lines", setting("b", 2), "a = \"x\nb = 1\"\n«→b = 2\n»"},
	})
	runExamples(t, iniAs("php-fpm"), []example{
		{"pools", setting("www.pm.max_children", 9), "[www]\npm.max_children = «5→9»\n[b]\npm.max_children = 5\n"},
	})
	runRefusals(t, iniAs("php"), []refusal{{setting("extension", "c"), "extension=a\nextension=b\n", "both have"}})
}

func TestSysctlAndSSHD(t *testing.T) {
	runExamples(t, iniAs("sysctl"), []example{
		{"dotted", setting("net.ipv4.ip_forward", true, "vm.a", "1 2"), "-net/ipv4/ip_forward=«0→1»\n«→vm.a=1 2\n»"},
	})
	runExamples(t, iniAs("sshd"), []example{
		{"global", setting("PermitTTY", false), "Port 22\n«→PermitTTY no\n»\nMatch User a\n\tPermitTTY yes\n"},
		{"block", setting(`["Match User a"].banner`, "/b"), "Banner /x\nmatch  User a\n\tBanner «/a→/b» # note\n"},
		{"new block", setting(`["Match User b"].Banner`, "/b"), "Port 22\n«→\nMatch User b\n\tBanner /b\n»"},
		{"list", adding("AllowUsers", "b").by(" "), "AllowUsers a«→ b»\n"},
	})
	runRefusals(t, iniAs("sshd"), []refusal{{setting("Port", 1), "Port 2\nPort 1\n", "both have the key"}})
}

func TestINISyntaxOfAPath(t *testing.T) {
	for path, want := range map[string]INISyntax{
		"/etc/mysql/mariadb.conf.d/50-server.cnf": "mysql",
		"/etc/ssl/openssl.cnf":                    "auto",
		"data/postgresql.auto.conf":               "postgresql",
		"/etc/postgresql/17/main/pg_hba.conf":     "auto",
		"/etc/php/8.2/fpm/conf.d/10-opcache.ini":  "php",
		"/etc/php/8.2/fpm/pool.d/www.conf":        "php-fpm",
		"/etc/sysctl.d/99-k8s.conf":               "sysctl",
		"/etc/ssh/sshd_config.d/a.conf":           "sshd",
	} {
		if got := INISyntax("auto").For(path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
		if got := INISyntax("plain").For(path); got != "plain" {
			t.Errorf("%s: a given syntax became %s", path, got)
		}
	}
}
