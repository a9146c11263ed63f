package sshconn

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	sh "github.com/migrate/migrate/internal/shell"
)

// A verifier checks one host's key against the known_hosts files.
type verifier struct {
	*settings
	interview *interview
	name      string                // HOST:PORT, as it is looked up
	known     *knownhosts.HostKeyDB // nil if any key will do, and once one has passed
	trusted   ssh.PublicKey         // the one that has

	passed   atomic.Bool
	verified atomic.Bool // by known_hosts or the operator
}

// hostKeyError says why a host's key is not trusted.
type hostKeyError struct{ message string }

func (e *hostKeyError) Error() string { return e.message }

// An acceptedKey was unknown when this process first met it. It holds even if it could not be recorded.
type acceptedKey struct {
	key      ssh.PublicKey
	verified bool
}

func newVerifier(s *settings, i *interview) (*verifier, error) {
	v := &verifier{settings: s, interview: i, name: s.endpoint()}
	if v.hostKeyAlias != "" {
		v.name = v.hostKeyAlias
		if _, _, err := net.SplitHostPort(v.name); err != nil {
			v.name = net.JoinHostPort(v.name, "22") // an alias goes without the port
		}
	}
	if s.InsecureIgnoreHostKey {
		return v, nil
	}
	var err error
	v.known, err = knownhosts.NewDB(slices.DeleteFunc(v.files(), isMissing)...)
	if err != nil {
		return nil, fmt.Errorf("cannot read the known host keys; fix the file, or set known_hosts_file to another: %w",
			err)
	}
	return v, nil
}

// check is called again at each new key exchange. It lets go of the known keys,
// or every connection would keep a copy of every host's.
func (v *verifier) check(_ string, _ net.Addr, key ssh.PublicKey) error {
	switch {
	case v.known != nil:
		if err := v.trust(key); err != nil {
			return v.refuse(err)
		}
		v.known, v.trusted = nil, key
	case v.trusted != nil && !sameKey(plainKey(v.trusted), plainKey(key)):
		return v.refuse(changedSince(v.trusted, key))
	}
	v.passed.Store(true)
	return nil
}

// refuse takes the rest of a sentence about the key.
func (v *verifier) refuse(why error) error {
	return &hostKeyError{fmt.Sprintf("the host key of %s %v", knownhosts.Normalize(v.name), why)}
}

func (v *verifier) changedFrom(file string, line int, key string) error {
	return fmt.Errorf("has changed: %s is not the key at %s:%d, so this may be another machine; "+
		"if the host was rebuilt, remove the old key with: ssh-keygen -R %s -f %s",
		key, file, line, sh.Quote(knownhosts.Normalize(v.name)), sh.Quote(file))
}

func changedSince(earlier, key ssh.PublicKey) error {
	return fmt.Errorf("has changed: %s is not the %s that it had earlier, so this may be another machine",
		describeKey(key), describeKey(earlier))
}

// trust returns the rest of a sentence about the key. Like ssh, it judges a
// certificate that no authority vouches for as the plain key in it.
func (v *verifier) trust(presented ssh.PublicKey) error {
	key, involved := plainKey(presented), []ssh.PublicKey{presented}
	cert, certified := presented.(*ssh.Certificate)
	if certified {
		involved = append(involved, cert.Key, cert.SignatureKey)
	}
	for _, one := range involved {
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](v.lookUp(v.name, one)); ok {
			return fmt.Errorf("(%s) is revoked at %s:%d; give the host a new key", describeKey(key),
				revoked.Revoked.Filename, revoked.Revoked.Line)
		}
		for _, file := range v.revokedKeys {
			if revoked, err := revokes(v.interview.ctx, file, one); err != nil {
				return fmt.Errorf("cannot be checked against %s; fix that file, or RevokedHostKeys in ssh_config: %w",
					file, err)
			} else if revoked {
				return fmt.Errorf("(%s) is revoked in %s; give the host a new key", describeKey(key), file)
			}
		}
	}
	recorded := v.recorded()
	listed := slices.ContainsFunc(recorded, func(k knownhosts.PublicKey) bool { return sameKey(k, key) })
	if listed || certified && v.knows(cert) || len(recorded) == 0 && v.knows(key) {
		earlier, accepted := v.interview.prompter.acceptedKey(v.entry())
		v.verified.Store(!accepted || earlier.verified)
		return nil
	}
	if len(recorded) > 0 {
		old := v.lineOf(recorded[0], key)
		return v.changedFrom(old.Filename, old.Line, describeKey(key))
	}
	doubt := ""
	if certified {
		doubt = fmt.Sprintf(", and its certificate is not trusted (%v)", v.lookUp(v.name, cert))
	}
	return v.meet(key, doubt)
}

// meet decides about a key that is in no file.
func (v *verifier) meet(key ssh.PublicKey, doubt string) error {
	p := v.interview.prompter
	accepted, met := p.acceptedKey(v.entry())
	if !met {
		unknown := fmt.Sprintf("is unknown: %s is not in %s%s", describeKey(key), v.describeFiles(), doubt)
		var err error
		switch v.unknownKey {
		case refuseKey:
			err = errors.New("StrictHostKeyChecking is yes")
		case askAboutKey:
			err = v.interview.confirm(fmt.Sprintf("The host key of %s %s.\nIs that its fingerprint?",
				knownhosts.Normalize(v.name), unknown))
		}
		if err != nil {
			return fmt.Errorf("%s, and %w; check that fingerprint, then record it %s", unknown, err, v.howToRecord())
		}
		accepted = p.acceptKey(v.entry(), acceptedKey{key, v.unknownKey == askAboutKey}, v.record)
	}
	if !sameKey(accepted.key, key) {
		return changedSince(accepted.key, key)
	}
	v.verified.Store(accepted.verified)
	return nil
}

// entry tells apart hosts that have one address in two networks, each with its own files.
func (v *verifier) entry() string { return fmt.Sprintf("%s in %q", v.name, v.files()) }

func (v *verifier) describeFiles() string {
	files := v.files()
	if len(files) == 0 {
		return "any known_hosts file"
	}
	return strings.Join(slices.Concat(files[:1], slices.DeleteFunc(files[1:], isMissing)), " or ")
}

func (v *verifier) howToRecord() string {
	switch {
	case len(v.files()) == 0:
		return "in a file that known_hosts_file names"
	case v.Jump == nil && v.proxyCommand == "" && v.hostKeyAlias == "": // ssh-keyscan knows nothing of these
	case v.unknownKey == refuseKey || v.batch:
		return fmt.Sprintf("in %s, under the name %s", v.files()[0], knownhosts.Normalize(v.name))
	default:
		return "by running this on a terminal, and answering yes"
	}
	return fmt.Sprintf("with: ssh-keyscan -p %d %s >> %s", v.Port, sh.Quote(v.Address), sh.Quote(v.files()[0]))
}

func (p *Prompter) acceptedKey(name string) (acceptedKey, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	key, ok := p.hostKeys[name]
	return key, ok
}

// acceptKey returns the first key that was accepted for name.
func (p *Prompter) acceptKey(name string, key acceptedKey, record func(ssh.PublicKey) error) acceptedKey {
	p.mu.Lock()
	defer p.mu.Unlock()
	if _, ok := p.hostKeys[name]; !ok {
		p.hostKeys[name] = key
		_ = record(key.key) // as with ssh, a read-only file is no reason to stay out
	}
	return p.hostKeys[name]
}

func plainKey(key ssh.PublicKey) ssh.PublicKey {
	if cert, ok := key.(*ssh.Certificate); ok {
		return cert.Key
	}
	return key
}

func describeKey(key ssh.PublicKey) string { return key.Type() + " " + ssh.FingerprintSHA256(key) }

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }
