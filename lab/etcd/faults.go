package etcd

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"math/big"
	"net"
	"net/http"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"

	"github.com/migrate/migrate/lab"
)

// Replace gives a member a new certificate and key, as "server" or "peer". change edits a sound template.
func (c *Cluster) Replace(ctx context.Context, h *lab.Host, stem string, change func(*x509.Certificate)) error {
	pair, err := c.ca.IssueWith(subject(h.Name), []net.IP{h.Public.AsSlice(), localhost().AsSlice()}, change)
	return errors.Join(err, write(ctx, h, pairFiles(pair, PKIDir+"/"+stem)...))
}

// ShortenCA has the CA's certificate end at another time, on every member's host. Its key stays.
func (c *Cluster) ShortenCA(ctx context.Context, end time.Time) error {
	pair, err := tls.X509KeyPair(c.ca.Certificate, c.ca.Key)
	if err != nil {
		return err
	}
	pair.Leaf.NotAfter = end
	der, err := x509.CreateCertificate(rand.Reader, pair.Leaf, pair.Leaf, pair.Leaf.PublicKey, pair.PrivateKey)
	for _, h := range c.Hosts {
		text := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
		err = errors.Join(err, h.WriteFile(ctx, PKIDir+"/ca.crt", text, 0o644))
	}
	return err
}

// GiveClient gives a host a client certificate for one of etcd's users, as STEM.crt and STEM.key.
func (c *Cluster) GiveClient(ctx context.Context, h *lab.Host, user, stem string) error {
	pair, err := c.ca.Issue(subject(user), nil, x509.ExtKeyUsageClientAuth)
	return errors.Join(err, write(ctx, h, pairFiles(pair, stem)...))
}

// GiveRevocationList gives a host an empty one.
func (c *Cluster) GiveRevocationList(ctx context.Context, h *lab.Host, path string) error {
	pair, err := tls.X509KeyPair(c.ca.Certificate, c.ca.Key)
	if err != nil {
		return err
	}
	pair.Leaf.KeyUsage |= x509.KeyUsageCRLSign
	list := &x509.RevocationList{Number: big.NewInt(1), ThisUpdate: time.Now(), NextUpdate: time.Now().AddDate(1, 0, 0)}
	der, err := x509.CreateRevocationList(rand.Reader, list, pair.Leaf, pair.PrivateKey.(crypto.Signer))
	return errors.Join(err, h.WriteFile(ctx, path, der, 0o644))
}

// Leader returns the host whose member leads. It needs a quorum.
func (c *Cluster) Leader(ctx context.Context) (leader *lab.Host, err error) {
	err = lab.Wait(ctx, "a leader", func(ctx context.Context) error {
		for _, h := range c.Hosts {
			if c.leads(ctx, h) {
				leader = h
				return nil
			}
		}
		return errors.New("no member says that it leads")
	})
	return leader, err
}

func (c *Cluster) leads(ctx context.Context, h *lab.Host) bool {
	client, err := c.Client(h)
	if err != nil {
		return false
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()
	status, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).
		Status(ctx, &etcdserverpb.StatusRequest{}, grpc.WaitForReady(true))
	return err == nil && status.Leader == status.Header.MemberId
}

// Gateway returns the status of a request to a member's JSON gateway.
func (c *Cluster) Gateway(ctx context.Context, h *lab.Host) (int, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, URL(h.Public, ClientPort)+"/v3/kv/range",
		strings.NewReader(`{"key": "YQ=="}`))
	if err != nil {
		return 0, err
	}
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return c.lab.Dial(ctx, address) }
	response, err := (&http.Transport{
		DialContext:       dial,
		TLSClientConfig:   c.tls,
		DisableKeepAlives: true,
	}).RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
