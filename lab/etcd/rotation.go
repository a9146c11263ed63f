package etcd

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/pki"
)

// NewCA makes an authority in the operator's folder pki, as NAME.crt and NAME.key.
func (c *Cluster) NewCA(name string) (*pki.Authority, error) {
	ca, err := pki.NewAuthority(name)
	if err != nil {
		return nil, err
	}
	for _, f := range pairFiles(ca.Pair, filepath.Join(c.lab.Dir, "pki", name)) {
		err = errors.Join(err, os.WriteFile(f.path, f.content, f.mode))
	}
	return ca, err
}

// SeparatePeers is for Config.Prepare. It gives a member a peer certificate from another CA, and that as peer-ca.crt.
func (c *Cluster) SeparatePeers(ctx context.Context, h *lab.Host, ca *pki.Authority) error {
	pair, err := ca.IssueWith(subject(h.Name+"-peer"), []net.IP{h.Public.AsSlice()}, func(*x509.Certificate) {})
	own := pairFiles(ca.Pair, PKIDir+"/peer-ca")
	if h != c.Hosts[1] {
		own = own[:1]
	}
	if err := errors.Join(err, write(ctx, h, slices.Concat(own, pairFiles(pair, PKIDir+"/peer"))...)); err != nil {
		return err
	}
	_, err = h.Run(ctx, "chown etcd: "+PKIDir+"/peer.*")
	return err
}

// FollowCA has later clients keep up with a rotation, as an operator's would: they trust each CA whose key is in a
// folder of the first host or in the operator's, and take a certificate from whichever a member asks for.
func (c *Cluster) FollowCA(folder string) {
	f := &follower{cluster: c, host: c.Hosts[0], folder: folder, known: []*pki.Authority{c.ca}}
	c.tls = &tls.Config{InsecureSkipVerify: true, VerifyConnection: f.verify, GetClientCertificate: f.identity}
}

type follower struct {
	cluster *Cluster
	host    *lab.Host
	folder  string

	mu    sync.Mutex
	known []*pki.Authority // the newest first
}

var pemBlock = regexp.MustCompile(`(?s)-----BEGIN .*?-----END [A-Z ]+-----\n`)

// learn pairs each certificate of a CA with each key.
func (f *follower) learn() {
	ctx, cancel := context.WithTimeout(context.Background(), attempt)
	defer cancel()
	text, _ := f.host.Run(ctx, "cat "+f.folder+"/*ca*.crt "+f.folder+"/*ca*.key; true") // the host may be down
	names, _ := filepath.Glob(filepath.Join(f.cluster.lab.Dir, "pki", "*ca*"))          // the pattern is sound
	for _, name := range names {
		content, _ := os.ReadFile(name) // it may just have been removed
		text += string(content)
	}
	blocks := pemBlock.FindAllString(text, -1)
	for _, certificate := range blocks {
		for _, key := range blocks {
			ca, err := pki.Existing(pki.Pair{Certificate: []byte(certificate), Key: []byte(key)})
			isKnown := func(other *pki.Authority) bool { return string(other.Certificate) == certificate }
			if err == nil && !slices.ContainsFunc(f.known, isKnown) {
				f.known = slices.Insert(f.known, 0, ca)
			}
		}
	}
}

func (f *follower) verify(state tls.ConnectionState) (err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for range 2 {
		roots := x509.NewCertPool()
		for _, ca := range f.known {
			roots.AppendCertsFromPEM(ca.Certificate)
		}
		if _, err = state.PeerCertificates[0].Verify(x509.VerifyOptions{Roots: roots}); err == nil {
			return nil
		}
		f.learn()
	}
	return err
}

// identity prefers the oldest CA, which no rollback takes away.
func (f *follower) identity(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, ca := range slices.Concat([]*pki.Authority{f.cluster.ca}, f.known) {
		pair, err := ca.Issue(subject("operator"), nil, x509.ExtKeyUsageClientAuth)
		if err != nil {
			return nil, err
		}
		certificate, err := tls.X509KeyPair(pair.Certificate, pair.Key)
		if err != nil || request.SupportsCertificate(&certificate) == nil {
			return &certificate, err
		}
	}
	return nil, errors.New("the member asks for a CA whose key is nowhere")
}
