package etcd

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"os"
	"path/filepath"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/pki"
)

func pairFiles(p pki.Pair, stem string) []file {
	return []file{{stem + ".crt", p.Certificate, 0o644}, {stem + ".key", p.Key, 0o600}}
}

func subject(name string) pkix.Name {
	return pkix.Name{CommonName: name, Organization: []string{"lab"}}
}

// certificates returns the contents of a member's PKIDir.
func (c *Cluster) certificates(h *lab.Host) ([]file, error) {
	public := []net.IP{h.Public.AsSlice()}
	withLoopback := []net.IP{h.Public.AsSlice(), localhost().AsSlice()}
	serverSANs, peerSANs := withLoopback, public
	if !h.Real() {
		peerSANs = withLoopback // a peer is judged by its source address
	} else if c.config.NoLoopback {
		serverSANs = public
	}
	both := []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	serverUsages := both
	if c.config.ServerAuthOnly {
		serverUsages = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}
	}

	server, err := c.ca.Issue(subject(h.Name), serverSANs, serverUsages...)
	if err != nil {
		return nil, err
	}
	peer, err := c.ca.Issue(subject(h.Name+"-peer"), peerSANs, both...)
	if err != nil {
		return nil, err
	}
	files := append(pairFiles(server, PKIDir+"/server"), pairFiles(peer, PKIDir+"/peer")...)
	return append(files, c.shareCA(PKIDir, h == c.Hosts[0] && !c.config.OperatorHoldsCAKey)...), nil
}

// shareCA returns the authority's files in a folder, with or without its key.
func (c *Cluster) shareCA(dir string, withKey bool) []file {
	files := pairFiles(c.ca.Pair, dir+"/ca")
	if withKey {
		return files
	}
	return files[:1]
}

// equipOperator makes the operator's client certificate, for the lab's own use and for etcdctl.
func (c *Cluster) equipOperator() error {
	client, err := c.ca.Issue(subject("operator"), nil, x509.ExtKeyUsageClientAuth)
	if err != nil {
		return err
	}
	c.tls, err = c.ca.Client(client)
	if err != nil {
		return err
	}

	dir := filepath.Join(c.lab.Dir, "pki")
	if c.config.OperatorHoldsCAKey {
		c.CAKey = filepath.Join(dir, "ca.key")
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	for _, f := range append(pairFiles(client, dir+"/client"), c.shareCA(dir, c.config.OperatorHoldsCAKey)...) {
		if err := os.WriteFile(f.path, f.content, f.mode); err != nil {
			return err
		}
	}
	return nil
}
