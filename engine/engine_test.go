package engine

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
)

func TestAProgramThatEmbedsTheEngineHasItsLimits(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p.hcl")
	if err := os.WriteFile(path, []byte(`output "x" { value = format("%200000000s", "") }`), 0o600); err != nil {
		t.Fatal(err)
	}
	problems, err := new(Engine).Validate(Input{Playbook: path})
	if err != nil || !strings.Contains(problems.Error(), "p.hcl:1: Limit exceeded") {
		t.Errorf("got %v, %v", problems, err)
	}
}

func TestPingTellsSudoFromForwarding(t *testing.T) {
	for name, c := range map[string]struct {
		sudo         string // a script that stands in for it
		noForwarding bool
		want         [3]TrialResult
		advice       string
	}{
		"all is well": {sudo: `exec /bin/sh`, want: [3]TrialResult{TrialPassed, TrialPassed, TrialPassed}},
		"not a sudoer": {
			sudo:   `echo "ops is not in the sudoers file" >&2; exit 1`,
			want:   [3]TrialResult{TrialPassed, TrialFailed, TrialPassed},
			advice: "sudoers",
		},
		"no forwarding": {
			sudo:         `exec /bin/sh`,
			noForwarding: true,
			want:         [3]TrialResult{TrialPassed, TrialPassed, TrialFailed},
			advice:       "AllowTcpForwarding",
		},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			key, private, err := sshtest.NewKey()
			if err != nil {
				t.Fatal(err)
			}
			server, err := sshtest.Start(sshtest.Config{
				AuthorizedKeys: []ssh.PublicKey{key.PublicKey()},
				Dir:            dir,
				Env:            []string{"PATH=" + dir + ":" + os.Getenv("PATH")},
				NoForwarding:   c.noForwarding,
			})
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = server.Close() }()
			address, port, _ := net.SplitHostPort(server.Addr())
			for name, content := range map[string]string{
				"key": string(private), "sudo": "#!/bin/sh\n" + c.sudo + "\n", "known_hosts": server.KnownHostsLine(),
				"inventory": fmt.Sprintf("ssh {\nidentity_file = \"key\"\nknown_hosts_file = \"known_hosts\"\n"+
					"sudo = true\nport = %s\n}\nhost %q {}", port, address),
			} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			roster, err := new(Engine).Ping(t.Context(), filepath.Join(dir, "inventory"), nil)
			if err != nil {
				t.Fatal(err)
			}
			ping := roster.Hosts[0].Ping
			got := [3]TrialResult{ping.Login.Result, ping.Sudo.Result, ping.Forwarding.Result}
			if got != c.want ||
				ping.Failed() != (c.advice != "") ||
				!strings.Contains(ping.Sudo.Detail+ping.Forwarding.Detail, c.advice) {
				t.Errorf("got %+v", ping)
			}
		})
	}
}
