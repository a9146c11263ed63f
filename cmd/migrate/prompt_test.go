package main

import (
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
	"github.com/migrate/migrate/internal/sshtest/typist"
)

// The secrets of a guarded host all hold secretMark.
const (
	secretMark    = "s3cret"
	passphrase    = " s3cret phrase "
	loginPassword = "s3cret 'login' $HOME"
	sudoPassword  = `s3cret \ sudo`
)

// startGuarded starts the host that the verb "guarded" does, and returns its port.
func startGuarded(dir string) (server *sshtest.Server, port string, err error) {
	signer, key, err := sshtest.NewKey()
	if err != nil {
		return nil, "", err
	}
	raw, rawErr := ssh.ParseRawPrivateKey(key)
	locked, lockErr := ssh.MarshalPrivateKeyWithPassphrase(raw, "", []byte(passphrase))
	root := filepath.Join(dir, "guarded")
	if err := errors.Join(rawErr, lockErr, os.Mkdir(root, 0o700), sshtest.WriteSudo(root, sudoPassword)); err != nil {
		return nil, "", err
	}
	server, err = sshtest.Start(sshtest.Config{
		AuthorizedKeys: []ssh.PublicKey{signer.PublicKey()}, Password: loginPassword, Dir: root,
		Env: []string{"PATH=" + root + ":" + os.Getenv("PATH"), "MIGRATE_HOST_DIR=" + filepath.Join(root, "state")},
	})
	if err != nil {
		return nil, "", err
	}
	_, port, err = net.SplitHostPort(server.Addr())
	for name, content := range map[string][]byte{
		"key":           key,
		"locked":        pem.EncodeToMemory(locked),
		"guarded_hosts": []byte(server.KnownHostsLine()),
	} {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return server, port, err
}

func (s *scriptTest) guarded([]string) error {
	server, port, err := startGuarded(s.Getenv("WORK"))
	s.Check(err)
	s.Defer(func() { _ = server.Close() })
	s.Setenv("GUARDED_PORT", port)
	return nil
}

func TestLoginsAskOnATerminal(t *testing.T) {
	t.Parallel()
	const known = "known_hosts_file = \"guarded_hosts\"\n"
	say := func(to, line string) typist.Answer { return typist.Answer{To: to, Keys: line + "\n"} }
	wrong := say("Enter the password", "s3cret but wrong")
	for name, c := range map[string]struct {
		ssh     string
		answers []typist.Answer
		exit    int
		shows   string
	}{
		"nothing to ask": {ssh: known + `identity_file = "key"`},
		"everything": {ssh: "sudo = true", answers: []typist.Answer{
			say("is unknown: ssh-ed25519 SHA256:", "yes"), say("password of ops@127.0.0.1", loginPassword),
			say("sudo password of ops@", sudoPassword),
		}},
		"passphrase": {ssh: known + `identity_file = "locked"`, answers: []typist.Answer{
			say("passphrase of the key", "s3cret but wrong"), say("That was not accepted", passphrase),
		}},
		"password in place of a passphrase": {ssh: known + `identity_file = "locked"`, answers: []typist.Answer{
			{To: "passphrase", Keys: typist.CtrlD}, say("password of ops@", loginPassword),
		}},
		"host key refused": {
			answers: []typist.Answer{say("is unknown", "y")},
			exit:    exitError,
			shows:   "the answer was not yes",
		},
		"wrong password": {
			ssh:     known,
			answers: []typist.Answer{wrong, wrong, wrong},
			exit:    exitError,
			shows:   "the password was refused",
		},
		"interrupted": {
			ssh:     known,
			answers: []typist.Answer{{To: "password", Keys: "s3cret" + typist.CtrlC}},
			exit:    exitError,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			server, port, err := startGuarded(dir)
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = server.Close() }()
			inventory := fmt.Sprintf("ssh {\nuser = \"ops\"\nport = %s\n%s\n}\n"+
				"host \"n1\" { address = \"127.0.0.1\" }\n", port, c.ssh)
			const playbook = "step \"file\" \"a\" {\nvia = \"n1\"\npath = \"a\"\ncontent = \"\"\n}\n"
			cmd := exec.Command("sh", "-c",
				`trap : INT; migrate apply p.hcl -i i.hcl --yes --verbose; code=$?; stty -a; exit $code`)
			cmd.Dir = dir
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TERM=xterm"}
			if err := errors.Join(os.WriteFile(dir+"/i.hcl", []byte(inventory), 0o600),
				os.WriteFile(dir+"/p.hcl", []byte(playbook), 0o600)); err != nil {
				t.Fatal(err)
			}

			screen, err := typist.Run(cmd, c.answers...)
			if err != nil || cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(screen, c.shows) ||
				strings.Contains(screen, secretMark) {
				t.Fatalf("%v, %v; want exit code %d, %q and no secret:\n%s", err, cmd.ProcessState, c.exit,
					c.shows, screen)
			}
			if !slices.Contains(strings.Fields(screen), "echo") {
				t.Errorf("echo was left off:\n%s", screen)
			}
			if _, err := os.Stat(dir + "/guarded/a"); (err == nil) != (c.exit == exitOK) {
				t.Errorf("the step's file: %v", err)
			}
			wantNoSecretIn(t, dir)
		})
	}
}

func wantNoSecretIn(t *testing.T, dir string) {
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasPrefix(entry.Name(), "sudo.") {
			return err
		}
		content, err := os.ReadFile(path)
		if strings.Contains(string(content), secretMark) {
			t.Errorf("%s holds a secret", path)
		}
		return err
	})
	if err != nil {
		t.Error(err)
	}
}
