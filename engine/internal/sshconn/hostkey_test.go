package sshconn

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"

	"github.com/migrate/migrate/internal/sshtest"
)

func newECDSAKey(t *testing.T) ssh.Signer {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	signer, err := ssh.NewSignerFromKey(key)
	check(t, err)
	return signer
}

func certify(t *testing.T, key, authority ssh.Signer, certType uint32, principal string) *ssh.Certificate {
	cert := &ssh.Certificate{
		Key:             key.PublicKey(),
		CertType:        certType,
		ValidPrincipals: []string{principal},
		ValidBefore:     ssh.CertTimeInfinity,
	}
	check(t, cert.SignCert(rand.Reader, authority))
	return cert
}

// knowing returns h with a known_hosts file that holds only key.
func (h host) knowing(t *testing.T, marker string, key ssh.Signer) host {
	line := marker + " " + knownhosts.Line([]string{h.Addr()}, key.PublicKey())
	h.config.KnownHostsFile = writeFile(t, t.TempDir(), "known_hosts", line+"\n")
	return h
}

func TestAnyRecordedHostKeyWillDo(t *testing.T) {
	ed25519Key, _ := newKey(t)
	authority, _ := newKey(t)
	ecdsaKey := newECDSAKey(t)
	certified, err := ssh.NewCertSigner(certify(t, ed25519Key, authority, ssh.HostCert, "127.0.0.1"), ed25519Key)
	check(t, err)
	h := startHost(t, sshtest.Config{HostKeys: []ssh.Signer{ecdsaKey, ed25519Key, certified}})

	works(t, h.knowing(t, "", ed25519Key).connect(t, Options{}))
	works(t, h.knowing(t, "", ecdsaKey).connect(t, Options{}))
	works(t, h.knowing(t, "@cert-authority", authority).connect(t, Options{}))
}

func TestChangedHostKey(t *testing.T) {
	sameType, _ := newKey(t)
	for _, recorded := range []ssh.Signer{sameType, newECDSAKey(t)} {
		h := startHost(t, sshtest.Config{}).knowing(t, "", recorded)
		wantError(t, tryRun(t, h.connect(t, Options{})), nil, "has changed", h.config.KnownHostsFile+":1",
			"ssh-keygen -R")

		h.config.InsecureIgnoreHostKey = true
		works(t, h.connect(t, Options{}))
	}
}

func TestSpellingsOfAKnownHost(t *testing.T) {
	key, _ := newKey(t)
	other, _ := newKey(t)
	h := startHost(t, sshtest.Config{HostKeys: []ssh.Signer{key}})
	h.config.Address = "LocalHost" // which ssh prints in lower case
	for _, pattern := range []string{"[localhost]:*", "[local*]:*", fmt.Sprintf("[LocalHost]:%d", h.config.Port)} {
		options := printing(t, "hostname localhost", "stricthostkeychecking accept-new")
		h.config.KnownHostsFile = writeFile(t, options.Home, "known",
			pattern+" "+string(ssh.MarshalAuthorizedKey(other.PublicKey())))
		wantError(t, tryRun(t, h.connect(t, options)), nil, "has changed", "known:1")
		writeFile(t, options.Home, "known", pattern+" "+string(ssh.MarshalAuthorizedKey(key.PublicKey())))
		works(t, h.connect(t, options))
	}
}

func TestRevokedHostKey(t *testing.T) {
	key, _ := newKey(t)
	h := startHost(t, sshtest.Config{HostKeys: []ssh.Signer{key}}).knowing(t, "@revoked", key)
	wantError(t, tryRun(t, h.connect(t, Options{})), nil, "is revoked")
}

func TestDefaultKnownHosts(t *testing.T) {
	h, home := startHost(t, sshtest.Config{}), t.TempDir()
	h.config.KnownHostsFile = ""
	wantError(t, tryRun(t, h.connect(t, Options{Home: home})), nil,
		"is unknown", "SHA256:", filepath.Join(home, ".ssh/known_hosts"), "ssh-keyscan")

	writeFile(t, home, ".ssh/known_hosts", "garbage\n")
	wantError(t, tryRun(t, h.connect(t, Options{Home: home})), nil, "known_hosts", "line 1")

	writeFile(t, home, ".ssh/known_hosts", h.KnownHostsLine())
	works(t, h.connect(t, Options{Home: home}))
}
