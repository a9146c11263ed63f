package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	sh "github.com/migrate/migrate/internal/shell"
)

// A keyring holds the keys to log in with, in the order to offer them. Order
// matters because sshd hangs up after six.
type keyring struct {
	interview *interview
	signers   []ssh.Signer
	opaque    []*lockedKey // those whose public key is encrypted too; they come last
	sources   []string     // where they came from
	skipped   []string     // what could not be used, and why
	agent     []ssh.Signer
	certFiles []string // for whichever keys they fit
}

const agentSource = "the agent's keys"

// loadKeys gathers the keys for one login. The agent's work until the interview ends.
func loadKeys(i *interview, s *settings, home string) (*keyring, error) {
	k := &keyring{interview: i, certFiles: s.certificates}
	if s.agent != "" {
		var err error
		k.agent, err = agentKeys(i.ctx, s.agent)
		if err != nil {
			k.skip(fmt.Errorf("the SSH agent does not answer: %w", err))
		}
	}
	if s.IdentityFile != "" {
		switch err := k.addFile(s.IdentityFile); {
		case errors.Is(err, os.ErrNotExist): // as ssh does: a shared inventory may name somebody else's key
			k.skip(err)
			s = new(*s)
			s.IdentityFile = ""
		case err != nil:
			return nil, errors.New(k.withSkipped(err.Error()))
		case strings.HasSuffix(s.IdentityFile, ".pub"):
			return k, nil
		}
	}
	for _, file := range s.identities {
		k.skip(k.addFile(file))
	}

	var usual []string
	if s.IdentityFile == "" && len(s.identities) == 0 {
		usual = defaultIdentities(home)
	}
	// As with ssh, a usual key that the agent holds too comes before the agent's others.
	for _, file := range usual {
		if public, _ := readPublicKey(file + ".pub"); find(k.agent, public) != nil {
			k.skip(k.addFile(file))
		}
	}
	if !s.identitiesOnly {
		for _, signer := range k.agent {
			k.addCertified(agentSource, signer)
		}
	}
	for _, file := range usual {
		k.skip(k.addFile(file))
	}
	return k, nil
}

func agentKeys(ctx context.Context, socket string) ([]ssh.Signer, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	return agent.NewClient(conn).Signers()
}

func defaultIdentities(home string) []string {
	if home == "" {
		return nil
	}
	dir := filepath.Join(home, ".ssh")
	entries, _ := os.ReadDir(dir)
	var standard, others []string
	for _, entry := range entries {
		switch name := entry.Name(); {
		case name == "id_ed25519", name == "id_ecdsa", name == "id_rsa":
			standard = append(standard, filepath.Join(dir, name))
		case strings.HasPrefix(name, "id_") && !strings.HasSuffix(name, ".pub"):
			others = append(others, filepath.Join(dir, name))
		}
	}
	return append(standard, others...)
}

// addFile adds the key that file holds or names.
func (k *keyring) addFile(file string) error {
	signer, err := k.signerFor(file)
	if err != nil {
		return err
	}
	if locked, ok := signer.(*lockedKey); ok && locked.public == nil {
		k.opaque = append(k.opaque, locked)
		k.sources = append(k.sources, file)
		return nil
	}
	k.addKeyOf(file, signer)
	return nil
}

func (k *keyring) addKeyOf(file string, signer ssh.Signer) {
	beside := strings.TrimSuffix(file, ".pub") + "-cert.pub"
	if err := k.addCertificate(beside, signer); errors.Is(err, errOtherKey) {
		k.skip(err)
	}
	k.addCertified(file, signer)
}

// addCertified adds a key after the certificates that are configured for it, or are in the agent.
func (k *keyring) addCertified(source string, signer ssh.Signer) {
	for _, file := range k.certFiles {
		if err := k.addCertificate(file, signer); !errors.Is(err, errOtherKey) {
			k.skip(err)
		}
	}
	for _, held := range k.agent {
		public, _ := ssh.ParsePublicKey(held.PublicKey().Marshal())
		if cert, ok := public.(*ssh.Certificate); ok && sameKey(cert.Key, signer.PublicKey()) {
			k.add(agentSource, held)
		}
	}
	k.add(source, signer)
}

var errOtherKey = errors.New("is for another key")

func (k *keyring) addCertificate(file string, signer ssh.Signer) error {
	public, err := readPublicKey(file)
	if err != nil {
		return fmt.Errorf("cannot read the certificate %s: %w", file, err)
	}
	cert, ok := public.(*ssh.Certificate)
	if !ok {
		return fmt.Errorf("%s is not a certificate", file)
	}
	certified, err := ssh.NewCertSigner(cert, signer)
	if err != nil {
		return fmt.Errorf("%s %w", file, errOtherKey)
	}
	k.add(file, certified)
	return nil
}

func (k *keyring) signerFor(file string) (ssh.Signer, error) {
	if private, isPublic := strings.CutSuffix(file, ".pub"); isPublic {
		public, err := readPublicKey(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the public key %s; check identity_file: %w", file, err)
		}
		if signer := find(k.agent, public); signer != nil {
			return signer, nil
		}
		return nil, fmt.Errorf("the key of %s is not in the SSH agent; load it with: ssh-add %s", file,
			sh.Quote(private))
	}

	pem, readErr := os.ReadFile(file)
	signer, err := ssh.ParsePrivateKey(pem)
	if err == nil {
		return signer, nil
	}
	// The agent can sign for a key that is encrypted, on a hardware token, or kept by the agent alone.
	public, _, _, _, _ := ssh.ParseAuthorizedKey(pem)
	if public == nil {
		public, _ = readPublicKey(file + ".pub")
	}
	locked, encrypted := errors.AsType[*ssh.PassphraseMissingError](err)
	if encrypted && locked.PublicKey != nil {
		public = locked.PublicKey
	}
	switch held := find(k.agent, public); {
	case held != nil:
		return held, nil
	case readErr != nil:
		return nil, fmt.Errorf("cannot read the key; check identity_file: %w", readErr)
	case encrypted && k.interview.canAsk:
		return &lockedKey{ring: k, file: file, pem: pem, public: public}, nil
	case encrypted:
		return nil, fmt.Errorf("the key %s is encrypted and is not in the SSH agent, and %w; load it with: ssh-add %s",
			file, errNoTerminal, sh.Quote(file))
	}
	return nil, fmt.Errorf("%s is not a usable private key (%w); if it is for a hardware token, "+
		"load it with ssh-add or use --ssh openssh", file, err)
}

func (k *keyring) add(source string, signer ssh.Signer) {
	if find(k.signers, signer.PublicKey()) != nil {
		return
	}
	k.signers = append(k.signers, signer)
	if !slices.Contains(k.sources, source) {
		k.sources = append(k.sources, source)
	}
}

func (k *keyring) skip(reason error) {
	if reason != nil && !slices.Contains(k.skipped, reason.Error()) {
		k.skipped = append(k.skipped, reason.Error())
	}
}

// key returns the nth key to offer, or nil if there are no more.
func (k *keyring) key(n int) ssh.Signer {
	for n >= len(k.signers) && len(k.opaque) > 0 {
		locked := k.opaque[0]
		k.opaque = k.opaque[1:]
		if signer, err := locked.unlock(); err == nil {
			k.addKeyOf(locked.file, signer)
		}
	}
	if n >= len(k.signers) {
		return nil
	}
	return k.signers[n]
}

// String says which keys are offered, and which are not.
func (k *keyring) String() string {
	if len(k.sources) == 0 {
		return k.withSkipped("no key")
	}
	return k.withSkipped(strings.Join(k.sources, " or "))
}

func (k *keyring) withSkipped(text string) string {
	if len(k.skipped) == 0 {
		return text
	}
	return text + " (" + strings.Join(k.skipped, "; ") + ")"
}

// find returns the signer for key, or nil. The key may be nil too.
func find(signers []ssh.Signer, key ssh.PublicKey) ssh.Signer {
	i := slices.IndexFunc(signers, func(s ssh.Signer) bool { return key != nil && sameKey(s.PublicKey(), key) })
	if i < 0 {
		return nil
	}
	return signers[i]
}

func readPublicKey(file string) (ssh.PublicKey, error) {
	line, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	key, _, _, _, err := ssh.ParseAuthorizedKey(line)
	return key, err
}
