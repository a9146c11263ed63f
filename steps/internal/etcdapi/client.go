// Package etcdapi makes the gRPC calls that the etcd kinds need, over a connection that is given to it.
//
// It does without etcd's own client, which reduces every failure to "deadline exceeded", and without its stubs. Those
// import grpc-go, whose tracing uses html/template. The linker then keeps every method of the AWS clients, and the
// program is twice the size.
package etcdapi

import (
	"context"
	"crypto/tls"
	"errors"
	"iter"
	"net"
	"net/http"
	"sync/atomic"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// Client talks to one member.
type Client struct {
	http  *http.Client
	base  string
	login *Login // nil for none
}

// NewClient uses conn, which leads to address, and no other connection. Without a config it is not encrypted.
// Closing conn ends the client.
func NewClient(conn net.Conn, address string, config *tls.Config) Client {
	var used atomic.Bool
	transport := &http.Transport{
		Protocols:       new(http.Protocols),
		TLSClientConfig: config.Clone(),
		DialContext: func(context.Context, string, string) (net.Conn, error) {
			if used.Swap(true) {
				return nil, errors.New("etcd closed the connection")
			}
			return conn, nil
		},
	}
	scheme := "https"
	if config == nil {
		scheme = "http"
	}
	transport.Protocols.SetHTTP2(config != nil)
	transport.Protocols.SetUnencryptedHTTP2(config == nil)
	return Client{http: &http.Client{Transport: transport}, base: scheme + "://" + address + "/etcdserverpb."}
}

// codec implements connect.Codec for the messages of this package.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(value any) ([]byte, error) {
	return proto.Marshal(protoadapt.MessageV2Of(value.(protoadapt.MessageV1)))
}

func (codec) Unmarshal(data []byte, value any) error {
	return proto.Unmarshal(data, protoadapt.MessageV2Of(value.(protoadapt.MessageV1)))
}

func method[Reply, Request any](c Client, name string) *connect.Client[Request, Reply] {
	return connect.NewClient[Request, Reply](c.http, c.base+name, connect.WithGRPC(), connect.WithCodec(codec{}))
}

func call[Reply, Request any](ctx context.Context, c Client, name string, request Request) (Reply, error) {
	reply, err := send[Reply](ctx, c, name, request)
	if !c.wantsLogin(err) {
		return reply, err
	}
	if err := c.logIn(ctx); err != nil {
		return reply, err
	}
	return send[Reply](ctx, c, name, request)
}

func send[Reply, Request any](ctx context.Context, c Client, name string, request Request) (reply Reply, err error) {
	response, err := method[Reply, Request](c, name).CallUnary(ctx, withToken(c, &request))
	if err != nil {
		return reply, errorOf(err)
	}
	return *response.Msg, nil
}

// do is call for a reply that says nothing of use.
func do[Request any](ctx context.Context, c Client, name string, request Request) error {
	_, err := call[empty](ctx, c, name, request)
	return err
}

// Status always has a Header if it succeeds.
func (c Client) Status(ctx context.Context) (Status, error) {
	status, err := call[Status](ctx, c, "Maintenance/Status", empty{})
	if err == nil && status.Header == nil {
		return Status{}, errors.New("the answer does not say which member has given it")
	}
	return status, err
}

// Read makes a linearizable read of a key, and drops the value. It does not log in.
func (c Client) Read(ctx context.Context, key string) error {
	return do(ctx, c.As(nil), "KV/Range", rangeRequest{Key: []byte(key), CountOnly: true})
}

// Hash has the member work out that of its data at a revision, or for 0 at its latest.
func (c Client) Hash(ctx context.Context, revision int64) (Hash, error) {
	return call[Hash](ctx, c, "Maintenance/HashKV", hashRequest{Revision: revision})
}

// Members lists them as this one knows them.
func (c Client) Members(ctx context.Context) ([]*Member, error) {
	list, err := call[memberList](ctx, c, "Cluster/MemberList", empty{})
	return list.Members, err
}

// AddLearner adds a member that does not vote.
func (c Client) AddLearner(ctx context.Context, peerURLs []string) error {
	return do(ctx, c, "Cluster/MemberAdd", addRequest{PeerURLs: peerURLs, IsLearner: true})
}

// Promote makes a learner a voter.
func (c Client) Promote(ctx context.Context, id uint64) error {
	return do(ctx, c, "Cluster/MemberPromote", memberRequest{ID: id})
}

// Update registers a member's peer URLs.
func (c Client) Update(ctx context.Context, id uint64, peerURLs []string) error {
	return do(ctx, c, "Cluster/MemberUpdate", memberRequest{ID: id, PeerURLs: peerURLs})
}

// Remove takes a member out of the cluster.
func (c Client) Remove(ctx context.Context, id uint64) error {
	return do(ctx, c, "Cluster/MemberRemove", memberRequest{ID: id})
}

// MoveLeader has the member hand its leadership to another.
func (c Client) MoveLeader(ctx context.Context, id uint64) error {
	return do(ctx, c, "Maintenance/MoveLeader", memberRequest{ID: id})
}

// Downgrade lowers the cluster's version to a series such as 3.6, and holds it there until every member runs that.
func (c Client) Downgrade(ctx context.Context, series string) error {
	const enable = 1
	return do(ctx, c, "Maintenance/Downgrade", downgradeRequest{Action: enable, Version: series})
}

// CancelDowngrade lets the cluster's version rise again.
func (c Client) CancelDowngrade(ctx context.Context) error {
	const cancel = 2
	return do(ctx, c, "Maintenance/Downgrade", downgradeRequest{Action: cancel})
}

// Snapshot yields the database, and then a last piece with its SHA-256. An error ends it.
func (c Client) Snapshot(ctx context.Context) iter.Seq2[*Piece, error] {
	return func(yield func(*Piece, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if c.login != nil {
			if err := c.logIn(ctx); err != nil {
				yield(nil, err)
				return
			}
		}
		snapshot := method[Piece, empty](c, "Maintenance/Snapshot")
		stream, err := snapshot.CallServerStream(ctx, withToken(c, &empty{}))
		if err != nil {
			yield(nil, errorOf(err))
			return
		}
		defer func() {
			cancel() // so that closing does not wait for the rest
			_ = stream.Close()
		}()
		for stream.Receive() {
			if !yield(stream.Msg(), nil) {
				return
			}
		}
		if err := stream.Err(); err != nil {
			yield(nil, errorOf(err))
		}
	}
}
