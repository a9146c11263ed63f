package etcd

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/steps/internal/files"
)

const (
	peerSetting = "listen-peer-urls"
	publicURL   = "https://203.0.113.1:2380"
	privateURL  = "https://[fd00::1]:2380"
)

// started describes a member whose files are a unit and then an environment file or a config.
type started struct{ unit, file, args, env string }

func (s started) installation(t *testing.T) *installation {
	t.Helper()
	expand := strings.NewReplacer("URL_", publicURL).Replace
	in := &installation{contents: map[string][]byte{}, variables: map[string]definition{}}
	in.args = strings.Fields(expand(s.args))
	in.env = map[string]string{}
	if name, value, ok := strings.Cut(expand(s.env), "="); ok {
		in.env[name] = value
	}
	err := in.learn(Source{File: "unit", Format: formatUnit}, []byte("[Service]\n"+expand(s.unit)+"\n"))
	if strings.Contains(s.args, "--config-file") {
		in.config, in.contents["file"] = "file", []byte(expand(s.file))
	} else if err == nil {
		err = in.learn(Source{File: "file", Format: formatEnv}, []byte(expand(s.file)))
	}
	if err != nil {
		t.Fatal(err)
	}
	return in
}

func TestASettingIsEditedWhereItIsReallySet(t *testing.T) {
	const variable, flag = "ETCD_LISTEN_PEER_URLS=URL_", "etcd --listen-peer-urls=URL_"
	for name, c := range map[string]struct {
		started
		edited string
	}{
		"environment file": {started{"ExecStart=etcd", variable + "\n", "etcd", variable}, "file"},
		"CRLF and no final newline": {
			started{"ExecStart=etcd", "# etcd\r\nA=1\r\n" + variable, "etcd", variable},
			"file",
		},
		"the file overrides the unit": {
			started{"Environment=ETCD_LISTEN_PEER_URLS=http://stale:1\nExecStart=etcd", variable, "etcd", variable},
			"file",
		},
		"the unit's environment": {
			started{"Environment=" + variable + "\nExecStart=etcd", "", "etcd", variable},
			"unit",
		},
		"flag": {started{"ExecStart=" + flag, "", flag, ""}, "unit"},
		"flag in two words": {
			started{"ExecStart=etcd \\\n  --listen-peer-urls URL_", "", "etcd --listen-peer-urls URL_", ""},
			"unit",
		},
		"flag under sh -c": {started{`ExecStart=/bin/sh -c "exec ` + flag + `"`, "", flag, ""}, "unit"},
		"flag among a variable's": {
			started{
				"ExecStart=etcd $ARGS", `ARGS="--name a --listen-peer-urls=URL_"`,
				"etcd --name a --listen-peer-urls=URL_", "",
			},
			"file",
		},
		"flag whose value is a name": {
			started{"ExecStart=etcd --listen-peer-urls=${PEER}", "PEER=URL_", flag, ""},
			"file",
		},
		"a config ignores flags": {
			started{
				"ExecStart=etcd --config-file file --listen-peer-urls=http://ignored:1",
				"listen-peer-urls: 'URL_' # peers\n", "etcd --config-file file --listen-peer-urls=http://ignored:1", "",
			},
			"file",
		},
	} {
		t.Run(name, func(t *testing.T) {
			in := c.installation(t)
			source, found := in.source(peerSetting)
			if value := in.value(peerSetting); value != publicURL || !found || source.File != c.edited {
				t.Fatalf("found %q in %+v", value, source)
			}
			if pending := in.unapplied(map[string]Source{peerSetting: source}); len(pending) > 0 {
				t.Errorf("unapplied: %q", pending)
			}

			step := Settings{Add: map[string][]string{peerSetting: {privateURL}}}
			file := files.Edit{Content: in.contents[source.File]}
			for range 2 {
				if err := step.edit(&file, source, peerSetting); err != nil {
					t.Fatal(err)
				}
			}
			got, _, err := source.read(file.Content, peerSetting)
			if got != publicURL+","+privateURL ||
				len(file.Keys) != 1 {
				t.Errorf("%d changes give %q (%v):\n%s", len(file.Keys), got, err, file.Content)
			}
		})
	}
}

func TestASharedVariableIsNotEdited(t *testing.T) {
	in := started{
		unit: "ExecStart=etcd --listen-peer-urls=${PEER} --initial-advertise-peer-urls=${PEER}",
		file: "PEER=URL_", args: "etcd --listen-peer-urls=URL_ --initial-advertise-peer-urls=URL_",
	}.installation(t)
	source, _ := in.source(peerSetting)
	step := Settings{
		Member: Member{Settings: map[string]string{peerSetting: publicURL}},
		Add:    map[string][]string{peerSetting: {privateURL}},
	}
	file := files.Edit{Content: in.contents[source.File]}
	if err := step.edit(&file, source, peerSetting); err != nil {
		t.Fatal(err)
	}
	got, _, _ := source.read(file.Content, peerSetting)
	other, _, _ := source.read(file.Content, "initial-advertise-peer-urls")
	if got != publicURL+","+privateURL ||
		other != "${PEER}" {
		t.Errorf("%s is now\n%s", source.File, file.Content)
	}
}

func TestUnappliedEdits(t *testing.T) {
	in := started{
		unit: "Environment=ETCD_NAME=%H\nExecStart=etcd --listen-peer-urls=" + privateURL,
		file: "ETCD_DEBUG=true\nOTHER=1\n", args: "etcd --listen-peer-urls=URL_", env: "ETCD_NAME=a",
	}.installation(t)
	source, _ := in.source(peerSetting)
	got := in.unapplied(map[string]Source{peerSetting: source})
	if !slices.Equal(got,
		[]string{"--listen-peer-urls in unit"}) {
		t.Errorf("got %q", got)
	}
}

func TestListEdits(t *testing.T) {
	type lists = map[string][]string
	source := Source{Format: formatYAML}
	const before = "listen-peer-urls: a,b\n"
	for _, c := range []struct {
		step Settings
		want string
	}{
		{Settings{Set: lists{peerSetting: {"b", "a"}}}, before},
		{Settings{Set: lists{peerSetting: {"c"}}}, "listen-peer-urls: c\n"},
		{
			Settings{Add: lists{peerSetting: {"b", "c"}}, Remove: lists{peerSetting: {"a", "z"}}},
			"listen-peer-urls: b,c\n",
		},
		{Settings{Remove: lists{peerSetting: {"a", "b"}}}, "the list would be empty"},
	} {
		file := files.Edit{Content: []byte(before)}
		err := c.step.edit(&file, source, peerSetting)
		got := string(file.Content)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("set %v, add %v, remove %v: got %q", c.step.Set, c.step.Add, c.step.Remove, got)
		}
	}
}

func TestASettingWithNoPlaceIsExplained(t *testing.T) {
	step := Settings{Member: Member{Settings: map[string]string{peerSetting: publicURL}}}
	for setting, advice := range map[string]string{
		peerSetting:          "environment_file",
		"listen-client-urls": "runs with the default",
		"name":               "is not a list of URLs",
	} {
		if _, err := step.source(setting); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("%s: %v", setting, err)
		}
	}
}

func TestTLSSettingsInAConfig(t *testing.T) {
	in := started{
		args: "etcd --config-file file",
		file: "client-transport-security:\n  cert-file: pki/server.crt\npeer-transport-security:\n" +
			"  cert-file: /pki/peer.crt\n  key-file: /pki/peer.key\n",
	}.installation(t)
	in.dir = "/srv"
	in.override = map[string]string{"peer_key_file": "/given.key"}
	got := []string{in.path("cert-file"), in.path("key-file"), in.path("peer-cert-file"), in.path("peer-key-file")}
	if !reflect.DeepEqual(got, []string{"/srv/pki/server.crt", "", "/pki/peer.crt", "/given.key"}) {
		t.Errorf("got %q", got)
	}
}
