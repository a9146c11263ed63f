package sshconn

import (
	"bytes"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/skeema/knownhosts"
	"golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"
)

func (v *verifier) files() []string { return slices.Concat(v.userKnownHosts, v.globalKnownHosts) }

func isMissing(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// ownNames are the spellings that find this host's lines. The library, unlike ssh,
// minds the case of a name, and takes a port of "*" for itself.
func (v *verifier) ownNames() []string {
	host, port, _ := net.SplitHostPort(v.name)
	names := []string{v.name}
	if port != "22" {
		names = append(names, net.JoinHostPort(host, "*"))
	}
	if v.alias != host && strings.EqualFold(v.alias, host) {
		names = append(names, net.JoinHostPort(v.alias, port))
	}
	return names
}

// names adds the host's name alone, whose keys ssh accepts on any port.
func (v *verifier) names() []string {
	host, _, _ := net.SplitHostPort(v.name)
	return slices.Compact(append([]string{net.JoinHostPort(host, "22")}, v.ownNames()...))
}

// recorded returns the host's own keys, without those of authorities.
func (v *verifier) recorded() (keys []knownhosts.PublicKey) {
	if v.known == nil {
		return nil
	}
	for _, name := range v.ownNames() {
		keys = append(keys, v.known.HostKeys(name)...)
	}
	return slices.DeleteFunc(keys, func(key knownhosts.PublicKey) bool { return key.Cert })
}

// lineOf finds one of the recorded keys, given another that is not.
func (v *verifier) lineOf(recorded, other ssh.PublicKey) xknownhosts.KnownKey {
	for _, name := range v.ownNames() {
		if mismatch, ok := errors.AsType[*xknownhosts.KeyError](v.lookUp(name, other)); ok {
			for _, line := range mismatch.Want {
				if sameKey(line.Key, recorded) {
					return line
				}
			}
		}
	}
	return xknownhosts.KnownKey{Filename: v.files()[0]}
}

// algorithms puts those of the recorded keys first. A host has several keys, and
// one of a type that is not recorded would look like a changed key.
func (v *verifier) algorithms() []string {
	var certified, recorded, algorithms []string
	for _, name := range slices.Backward(v.names()) {
		if v.known == nil {
			break
		}
		recorded = append(recorded, v.known.HostKeyAlgorithms(name)...)
		if slices.ContainsFunc(v.known.HostKeys(name), func(key knownhosts.PublicKey) bool { return key.Cert }) {
			certified = []string{ // an authority signs keys of any type
				ssh.CertAlgoED25519v01, ssh.CertAlgoECDSA256v01, ssh.CertAlgoECDSA384v01, ssh.CertAlgoECDSA521v01,
				ssh.CertAlgoRSASHA512v01, ssh.CertAlgoRSASHA256v01,
			}
		}
	}
	for _, algorithm := range slices.Concat(certified, recorded, []string{
		ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521,
		ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
	}) {
		if !slices.Contains(algorithms, algorithm) {
			algorithms = append(algorithms, algorithm)
		}
	}
	return algorithms
}

func (v *verifier) lookUp(name string, key ssh.PublicKey) error {
	return v.known.HostKeyCallback()(name, &net.TCPAddr{}, key)
}

func (v *verifier) knows(key ssh.PublicKey) bool {
	return slices.ContainsFunc(v.names(), func(name string) bool { return v.lookUp(name, key) == nil })
}

// record adds a line to the user's known_hosts.
func (v *verifier) record(key ssh.PublicKey) error {
	if len(v.userKnownHosts) == 0 {
		return nil
	}
	file, name := v.userKnownHosts[0], knownhosts.Normalize(v.name)
	if v.hashKnownHosts {
		name = xknownhosts.HashHostname(name)
	}
	line := name + " " + string(ssh.MarshalAuthorizedKey(key))
	if old, _ := os.ReadFile(file); len(old) > 0 && !bytes.HasSuffix(old, []byte("\n")) {
		line = "\n" + line
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	out, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = out.WriteString(line)
	return errors.Join(err, out.Close())
}
