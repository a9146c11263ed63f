package etcd

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/migrate/migrate/lab"
)

// attempt bounds one request. A request that is caught in a change of leader can hang for 7 s, where another succeeds.
const attempt = 2 * time.Second

// Client returns a client on the operator's side, for the caller to close. It knows every address of these members,
// or of all members if none is given, and uses whichever are being served.
func (c *Cluster) Client(hosts ...*lab.Host) (*clientv3.Client, error) {
	if len(hosts) == 0 {
		hosts = c.Hosts
	}
	var endpoints []string
	for _, h := range hosts {
		for _, address := range h.Addresses() {
			endpoints = append(endpoints, URL(address, ClientPort))
		}
	}
	var user string
	if c.config.Password != "" {
		user = "root"
	}
	return clientv3.New(clientv3.Config{
		Username:  user,
		Password:  c.config.Password,
		Endpoints: endpoints,
		TLS:       c.tls,
		Logger:    zap.NewNop(),
		// Keepalives find the connections that a firewall has silenced.
		DialKeepAliveTime:    10 * time.Second,
		DialKeepAliveTimeout: 5 * time.Second,
		DialOptions: []grpc.DialOption{
			grpc.WithContextDialer(c.lab.Dial),
			// By default, gRPC would soon leave minutes between tries of an address that is not served yet.
			grpc.WithConnectParams(grpc.ConnectParams{
				Backoff: backoff.Config{
					BaseDelay:  50 * time.Millisecond,
					Multiplier: 1.5,
					MaxDelay:   250 * time.Millisecond,
				},
				MinConnectTimeout: 5 * time.Second,
			}),
		},
	})
}

// ask repeats a request to these members, or to any, until it succeeds.
func (c *Cluster) ask(
	ctx context.Context, what string, request func(context.Context, *clientv3.Client) error, hosts ...*lab.Host,
) error {
	client, err := c.Client(hosts...)
	if err != nil {
		return err
	}
	defer func() { _ = client.Close() }()
	return lab.Wait(ctx, what, func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, attempt)
		defer cancel()
		return request(ctx, client)
	})
}

// WaitHealthy waits until each member's unit is active and it has answered a linearizable read.
func (c *Cluster) WaitHealthy(ctx context.Context) error { return c.waitHealthy(ctx, c.Hosts) }

func (c *Cluster) waitHealthy(ctx context.Context, hosts []*lab.Host) error {
	for _, h := range hosts {
		err := c.ask(ctx, h.Name+" to be healthy", func(ctx context.Context, client *clientv3.Client) error {
			if _, err := client.Get(ctx, "health"); err != nil {
				return err
			}
			_, err := h.Run(ctx, c.controls.active)
			return err
		}, h)
		if err != nil {
			return fmt.Errorf("%w\n%s", err, Log(context.WithoutCancel(ctx), h))
		}
	}
	return nil
}

// CompareHashes fails unless all members have the same data at one revision.
func (c *Cluster) CompareHashes(ctx context.Context) error {
	revision, err := c.Put(ctx, "compared", "")
	hashes := map[uint32][]string{}
	for _, h := range c.Hosts {
		err = cmp.Or(err, c.ask(ctx, "the hash of "+h.Name, func(ctx context.Context, client *clientv3.Client) error {
			response, err := etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).
				HashKV(ctx, &etcdserverpb.HashKVRequest{Revision: revision}, grpc.WaitForReady(true))
			if err == nil {
				hashes[response.Hash] = append(hashes[response.Hash], h.Name)
			}
			return err
		}, h))
	}
	if err == nil && len(hashes) > 1 {
		return fmt.Errorf("at revision %d, the members have these hashes: %v", revision, hashes)
	}
	return err
}

// Put writes a key through these members, or through any, and returns the revision.
func (c *Cluster) Put(ctx context.Context, key, value string, hosts ...*lab.Host) (revision int64, err error) {
	err = c.ask(ctx, "a write", func(ctx context.Context, client *clientv3.Client) error {
		response, err := client.Put(ctx, key, value)
		if err == nil {
			revision = response.Header.Revision
		}
		return err
	}, hosts...)
	return revision, err
}

// Get returns a key's value, which is empty if it has none.
func (c *Cluster) Get(ctx context.Context, key string) (value string, err error) {
	err = c.ask(ctx, "a read", func(ctx context.Context, client *clientv3.Client) error {
		response, err := client.Get(ctx, key)
		if err == nil && len(response.Kvs) > 0 {
			value = string(response.Kvs[0].Value)
		}
		return err
	})
	return value, err
}

// A Member is an entry in the cluster's member list.
type Member struct {
	Name       string
	ID         uint64
	PeerURLs   []string
	ClientURLs []string
	Learner    bool
}

func (m Member) String() string {
	return fmt.Sprintf("%s  %016x  peer %s  client %s", m.Name, m.ID, m.PeerURLs, m.ClientURLs)
}

// Members returns the member list, sorted by name. It needs a quorum.
func (c *Cluster) Members(ctx context.Context) ([]Member, error) {
	var members []Member
	err := lab.Wait(ctx, "the member list", func(ctx context.Context) (err error) {
		for _, h := range c.Hosts {
			members, err = c.membersKnownTo(ctx, h)
			if err == nil {
				break
			}
		}
		return err
	})
	return members, err
}

func (c *Cluster) membersKnownTo(ctx context.Context, h *lab.Host) ([]Member, error) {
	client, err := c.Client(h)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, attempt)
	defer cancel()

	// Etcd 3.4 lists members from its own state, which a linearizable read first brings up to date.
	if _, err := client.Get(ctx, "health"); err != nil {
		return nil, err
	}
	list, err := client.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	var members []Member
	for _, m := range list.Members {
		members = append(members, Member{m.Name, m.ID, m.PeerURLs, m.ClientURLs, m.IsLearner})
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members, nil
}
