package kubeadm

import (
	"context"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/pki"
)

// Balance runs HAProxy on a host, for the API servers that say they are ready.
func Balance(ctx context.Context, h *lab.Host, address netip.AddrPort, servers []*lab.Host) error {
	config := fmt.Sprintf(`defaults
 mode tcp
 option redispatch 1
 timeout connect 5s
 timeout check 5s
 timeout client 10m
 timeout server 10m
listen api
 bind %s
 balance roundrobin
 option httpchk GET /readyz
 default-server check check-ssl verify none inter 500ms fall 1 rise 1
`, address)
	for _, server := range servers {
		config += fmt.Sprintf(" server %s %s:6443\n", server.Name, server.Public)
	}
	if err := h.WriteFile(ctx, "/etc/haproxy/haproxy.cfg", []byte(config), 0o644); err != nil {
		return err
	}
	_, err := h.Run(ctx, "systemctl restart haproxy")
	return err
}

// Answers is what became of a client's requests.
type Answers struct {
	Good        int
	Failures    []error
	MostInARow  int // of the failures
	LongestWait time.Duration
}

// StartClient keeps reading an object from etcd through the API at an address, on a new connection each time.
func (c *Cluster) StartClient(ctx context.Context, address netip.AddrPort) (stop func() Answers, err error) {
	client, err := c.administrator(ctx)
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(ctx)
	done := make(chan Answers, 1)
	go func() {
		var answers Answers
		for inARow, pace := 0, time.Tick(250*time.Millisecond); running.Err() == nil; <-pace {
			start := time.Now()
			if err := get(ctx, client, fmt.Sprintf("https://%s/api/v1/namespaces/default", address)); err != nil {
				inARow++
				answers.Failures = append(answers.Failures,
					fmt.Errorf("%s: %w", start.UTC().Format(time.TimeOnly), err))
			} else {
				inARow = 0
				answers.Good++
			}
			answers.MostInARow = max(answers.MostInARow, inARow)
			answers.LongestWait = max(answers.LongestWait, time.Since(start))
		}
		done <- answers
	}()
	return func() Answers {
		cancel()
		return <-done
	}, nil
}

func (c *Cluster) authority(ctx context.Context) (*pki.Authority, error) {
	certificate, err := c.ControlPlane[0].Run(ctx, "cat /etc/kubernetes/pki/ca.crt")
	key, keyErr := c.ControlPlane[0].Run(ctx, "cat /etc/kubernetes/pki/ca.key")
	ca, caErr := pki.Existing(pki.Pair{Certificate: []byte(certificate), Key: []byte(key)})
	return ca, errors.Join(err, keyErr, caErr)
}

// IssueServing gives a host a certificate of the cluster's CA for its public address, as stem.crt and stem.key.
func (c *Cluster) IssueServing(ctx context.Context, h *lab.Host, stem string) error {
	ca, err := c.authority(ctx)
	if err != nil {
		return err
	}
	pair, err := ca.Issue(pkix.Name{CommonName: h.Name}, []net.IP{h.Public.AsSlice()}, x509.ExtKeyUsageServerAuth)
	return errors.Join(err, h.WriteFile(ctx, stem+".crt", pair.Certificate, 0o644),
		h.WriteFile(ctx, stem+".key", pair.Key, 0o600))
}

func (c *Cluster) administrator(ctx context.Context) (*http.Client, error) {
	ca, err := c.authority(ctx)
	if err != nil {
		return nil, err
	}
	identity, err := ca.Issue(pkix.Name{
		CommonName:   "tester",
		Organization: []string{"system:masters"},
	}, nil, x509.ExtKeyUsageClientAuth)
	if err != nil {
		return nil, err
	}
	config, err := ca.Client(identity)
	if err != nil {
		return nil, err
	}
	config.ServerName = "kubernetes" // which every API server has, whatever leads to it
	dial := func(ctx context.Context, _, address string) (net.Conn, error) { return c.lab.Dial(ctx, address) }
	return &http.Client{
		Timeout:   time.Minute,
		Transport: &http.Transport{DialContext: dial, TLSClientConfig: config, DisableKeepAlives: true},
	}, nil
}

func get(ctx context.Context, client *http.Client, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return errors.Join(err, response.Body.Close())
}
