package sshconn

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	sh "github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/internal/sshtest"
)

// fake returns options whose ssh runs script, in the home folder, when it is asked about a host.
// What real OpenSSH prints is the business of TestRealServers.
func fake(t *testing.T, script string) Options {
	home := t.TempDir()
	return Options{Home: home, ssh: writeFile(t, home, "ssh", `#!/bin/sh
cd "${0%/*}"
case $* in *probe*) printf 'hostname localhost\ncontrolpath %s/probe\naddressfamily any\n' "${0%/*}"; exit ;; esac
`+script)}
}

func printing(t *testing.T, lines ...string) Options {
	lines = append(lines, "hostname 127.0.0.1", "user them", "port 2222", "addressfamily any")
	return fake(t, `echo "$*" >args; printf '%s\n' `+sh.Quote(strings.Join(lines, "\n")))
}

func wantEqual[T string | int | []string | *Config](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestSettingsComeFromOpenSSH(t *testing.T) {
	options := printing(t, "identityfile ~/keys/%r@%h", "identityfile %d/%n 100%%",
		"userknownhostsfile /my hosts /more", "identityagent none",
		"proxyjump a,b,me@[::1]:2200", "preferredauthentications gssapi-with-mic,password,publickey",
		"pubkeyauthentication false", "bindaddress 127.0.0.2")
	options.AgentSocket = "/agent"
	s, err := newPool(t, options).resolve(t.Context(), Config{
		Address: "-web",
		User:    "ops",
		Args:    []string{"-tt", "-Fconfig", "-L", "1:a:2", "-o", "A=b"},
	})
	check(t, err)
	wantEqual(t, s.User+"@"+s.endpoint(), "ops@127.0.0.1:2222")
	wantEqual(t, s.identities, []string{options.Home + "/keys/ops@127.0.0.1", options.Home + "/-web 100%"})
	wantEqual(t, s.userKnownHosts, []string{"/my hosts", "/more"})
	wantEqual(t, s.agent, "")
	wantEqual(t, s.methods, []string{passwordMethod})
	wantEqual(t, s.unheeded, []string{"BindAddress"})
	wantEqual(t, s.Jump, &Config{Address: "::1", Port: 2200, User: "me", Args: []string{"-F", "config", "-J", "a,b"}})
	args, err := os.ReadFile(filepath.Join(options.Home, "args"))
	check(t, err)
	wantEqual(t, string(args), "-G -T -l ops -F config -o A=b -- -web\n")
}

func TestBadSettingsAreExplained(t *testing.T) {
	for phrase, c := range map[string]struct {
		options Options
		config  Config
	}{
		"line 3: Bad option":             {options: fake(t, "echo config line 3: Bad option >&2; exit 255")},
		"%z stands for nothing":          {options: printing(t, "identityfile %z")},
		`not take "a;b" as a name`:       {printing(t, "proxycommand true %n"), Config{Address: "a;b"}},
		"goes round in a circle":         {options: printing(t, "proxyjump again")},
		"ProxyUseFdpass":                 {options: printing(t, "proxycommand true", "proxyusefdpass yes")},
		`"reboot", which is not`:         {printing(t), Config{Args: []string{"-C", "reboot"}}},
		"-J lacks its value":             {printing(t), Config{Args: []string{"-J"}}},
		"need OpenSSH's ssh to read":     {Options{ssh: "/none/ssh"}, Config{Args: []string{"-C"}}},
		"--ssh openssh needs OpenSSH":    {options: Options{ssh: "/none/ssh", OpenSSH: true}},
		"cannot be checked against /non": {printing(t, "revokedhostkeys /none"), startHost(t, sshtest.Config{}).config},
	} {
		wantError(t, tryRun(t, newPool(t, c.options).Host(c.config)), nil, phrase)
	}
}

func TestConfigurationCanBeDoneWithout(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	works(t, h.connect(t, Options{Home: t.TempDir(), ssh: "/none/ssh"}))

	broken := fake(t, "exit 255")
	wantError(t, tryRun(t, h.connect(t, broken)), nil, "ssh -G")
	works(t, h.connect(t, Options{Home: t.TempDir(), ssh: broken.ssh})) // the configuration is another home's
	h.config.Args = []string{"-F", os.DevNull}
	works(t, h.connect(t, broken))
}

func TestLookupsAreBounded(t *testing.T) {
	options := fake(t, "echo + >>log; echo >arrivals; read -r _ <leave; echo - >>log; echo hostname 127.0.0.1")
	arrivals, err := openFIFO(filepath.Join(options.Home, "arrivals"))
	check(t, err)
	leave, err := openFIFO(filepath.Join(options.Home, "leave"))
	check(t, err)
	defer func() {
		_ = arrivals.Close()
		_ = leave.Close()
	}()

	const hosts = 4 * maxLookups
	options.ConnectTimeout = time.Hour
	pool := newPool(t, options)
	var lookups sync.WaitGroup
	for n := range hosts {
		lookups.Go(func() {
			if _, err := pool.resolve(t.Context(), Config{Address: fmt.Sprint("n", n), User: "ops"}); err != nil {
				t.Error(err)
			}
		})
	}
	// One may leave only when as many as are allowed have come.
	for n, lines := 1, bufio.NewScanner(arrivals); n < hosts+maxLookups; n++ {
		if n <= hosts {
			lines.Scan()
		}
		if n >= maxLookups {
			_, err := leave.WriteString("\n")
			check(t, err)
		}
	}
	lookups.Wait()

	log, err := os.ReadFile(filepath.Join(options.Home, "log"))
	check(t, err)
	running := []int{0}
	for sign := range strings.FieldsSeq(string(log)) {
		running = append(running, running[len(running)-1]+map[string]int{"+": 1, "-": -1}[sign])
	}
	wantEqual(t, slices.Max(running), maxLookups)
}
