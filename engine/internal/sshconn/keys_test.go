package sshconn

import (
	"net"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/migrate/migrate/internal/sshtest"
)

// startAgent serves the given keys after a number of useless ones.
func startAgent(t *testing.T, useless int, keys ...[]byte) Options {
	for range useless {
		_, key := newKey(t)
		keys = append([][]byte{key}, keys...)
	}
	keyring := agent.NewKeyring()
	for _, key := range keys {
		private, err := ssh.ParseRawPrivateKey(key)
		check(t, err)
		check(t, keyring.Add(agent.AddedKey{PrivateKey: private}))
	}
	dir, err := os.MkdirTemp("", "agent") // t.TempDir can be too long for a socket
	check(t, err)
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check(t, err)
	t.Cleanup(func() {
		_ = listener.Close()
		_ = os.RemoveAll(dir)
	})
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				_ = agent.ServeAgent(keyring, conn)
				_ = conn.Close()
			}()
		}
	}()
	return Options{AgentSocket: listener.Addr().String()}
}

func hostWithKey(t *testing.T) (h host, public string, private []byte) {
	key, private := newKey(t)
	h = startHost(t, sshtest.Config{AuthorizedKeys: []ssh.PublicKey{key.PublicKey()}})
	return h, string(ssh.MarshalAuthorizedKey(key.PublicKey())), private
}

func TestConfiguredKeyComesBeforeAFullAgent(t *testing.T) {
	works(t, startHost(t, sshtest.Config{}).connect(t, startAgent(t, 8)))
}

func TestAgentKeysFollowTheConfiguredKey(t *testing.T) {
	h, _, private := hostWithKey(t)
	_, wrong := newKey(t)
	h.config.IdentityFile = writeFile(t, t.TempDir(), "key", string(wrong))
	works(t, h.connect(t, startAgent(t, 1, private)))
}

func TestAMissingKeyIsNamedOnlyIfTheLoginFails(t *testing.T) {
	h, _, private := hostWithKey(t)
	h.config.IdentityFile = filepath.Join(t.TempDir(), "colleague")
	works(t, h.connect(t, startAgent(t, 1, private)))
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, h.config.IdentityFile, "no such file")
}

func TestPublicKeySelectsAnAgentKey(t *testing.T) {
	h, public, private := hostWithKey(t)
	h.config.IdentityFile = writeFile(t, t.TempDir(), "key.pub", public)
	works(t, h.connect(t, startAgent(t, 8, private)))
	wantError(t, tryRun(t, h.connect(t, startAgent(t, 1))), nil, "not in the SSH agent", "ssh-add")
}

func TestEncryptedKey(t *testing.T) {
	h, _, private := hostWithKey(t)
	h.config.IdentityFile = encrypt(t, private)

	wantError(t, tryRun(t, h.connect(t, Options{})), nil, h.config.IdentityFile, "is encrypted", "ssh-add")
	works(t, h.connect(t, startAgent(t, 8, private)))
}

func TestDefaultKeys(t *testing.T) {
	h, _, private := hostWithKey(t)
	h.config.IdentityFile = ""
	works(t, h.connect(t, startAgent(t, 0, private)))

	home := t.TempDir()
	options := Options{Home: home, AgentSocket: filepath.Join(home, "gone")}
	writeFile(t, home, ".ssh/id_ed25519", "garbage")
	wantError(t, tryRun(t, h.connect(t, options)), nil, "no key", "agent does not answer", "id_ed25519 is not a usable")

	writeFile(t, home, ".ssh/id_work", string(private))
	works(t, h.connect(t, options))
}

func TestCertificateBesideTheKey(t *testing.T) {
	authority, _ := newKey(t)
	key, private := newKey(t)
	h := startHost(t, sshtest.Config{UserAuthorities: []ssh.PublicKey{authority.PublicKey()}})
	dir := t.TempDir()
	h.config.IdentityFile = writeFile(t, dir, "key", string(private))
	writeFile(t, dir, "key-cert.pub", string(ssh.MarshalAuthorizedKey(certify(t, key, authority, ssh.UserCert, "ops"))))
	works(t, h.connect(t, Options{}))
}

func TestRefusedLoginIsNotRetried(t *testing.T) {
	for _, agentKeys := range []int{0, 8} { // with eight, the server hangs up
		h := startHost(t, sshtest.Config{})
		_, wrong := newKey(t)
		h.config.IdentityFile = writeFile(t, t.TempDir(), "key", string(wrong))
		conn := h.connect(t, startAgent(t, agentKeys))
		wantError(t, tryRun(t, conn), nil, `refused to log in "ops"`, h.config.IdentityFile, "authorized_keys")
		if n := h.Accepted(); n != 1 {
			t.Errorf("connected %d times", n)
		}
	}
}
