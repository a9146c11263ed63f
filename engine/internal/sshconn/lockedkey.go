package sshconn

import (
	"crypto/x509"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"
)

// A lockedKey is an encrypted key. It asks for its passphrase when it has to
// sign, which is only after a server has said that it would accept the key.
type lockedKey struct {
	ring   *keyring
	file   string
	pem    []byte
	public ssh.PublicKey // nil if that is encrypted too
}

func (l *lockedKey) PublicKey() ssh.PublicKey { return l.public }

func (l *lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return l.SignWithAlgorithm(random, data, "")
}

func (l *lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := l.unlock()
	if err != nil {
		return nil, err
	}
	if choosy, ok := signer.(ssh.AlgorithmSigner); ok {
		return choosy.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}

// unlock decrypts a key once for all hosts, since that is slow by design.
func (l *lockedKey) unlock() (ssh.Signer, error) {
	p := l.ring.interview.prompter
	signer := p.unlockedKey(l.file)
	if signer != nil {
		return signer, nil
	}
	err := l.ring.interview.withTurn(func() (err error) {
		signer = p.unlockedKey(l.file)
		if signer == nil {
			signer, err = l.decrypt(p)
		}
		return err
	})
	if err != nil {
		l.ring.skip(fmt.Errorf("%s stays encrypted: %w", l.file, err))
	}
	return signer, err
}

func (l *lockedKey) decrypt(p *Prompter) (ssh.Signer, error) {
	for {
		passphrase, err := p.ask(lock{
			id:       "key " + l.file,
			question: fmt.Sprintf("Enter the passphrase of the key %s.", l.file),
		})
		if err != nil {
			return nil, err
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(l.pem, []byte(passphrase))
		if err == nil {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.unlocked[l.file] = signer
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return signer, err
		}
	}
}

func (p *Prompter) unlockedKey(file string) ssh.Signer {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.unlocked[file]
}
