package etcd

import (
	"context"
	"errors"
	"net"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// updater is a server with etcd's own stubs.
type updater struct {
	pb.UnimplementedClusterServer
	answer func() error
}

func (u updater) MemberUpdate(context.Context, *pb.MemberUpdateRequest) (*pb.MemberUpdateResponse, error) {
	return &pb.MemberUpdateResponse{}, u.answer()
}

// update makes a call, which the server answers as it is told. It is given the client's end of the connection.
func update(t *testing.T, answer func(net.Conn) error) error {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	server := grpc.NewServer()
	pb.RegisterClusterServer(server, updater{answer: func() error { return answer(conn) }})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	defer func() { _ = conn.Close() }()
	return etcdapi.NewClient(conn, listener.Addr().String(), nil).Update(t.Context(), 1, []string{"url"})
}

func TestACallThatTimedOutMayHaveWorked(t *testing.T) {
	for code, unknown := range map[codes.Code]bool{
		codes.OK:               false,
		codes.NotFound:         false,
		codes.Unavailable:      true,
		codes.DeadlineExceeded: true,
	} {
		err := outcome("updating", update(t, func(net.Conn) error { return status.Error(code, "reason") }))
		if errors.Is(err, kind.ErrUnknownOutcome) != unknown || (err == nil) != (code == codes.OK) {
			t.Errorf("%v: %v", code, err)
		}
	}
}

func TestACallWithNoAnswerMayHaveWorked(t *testing.T) {
	if err := outcome("updating", update(t, net.Conn.Close)); !errors.Is(err, kind.ErrUnknownOutcome) {
		t.Errorf("got %v", err)
	}
}

func TestRefusalsAreKnownByEtcdsWords(t *testing.T) {
	for reason, refusal := range map[etcdapi.Reason]error{
		etcdapi.PermissionDenied: rpctypes.ErrGRPCPermissionDenied,
		etcdapi.UserEmpty:        rpctypes.ErrGRPCUserEmpty,
		etcdapi.UserNameNotFound: rpctypes.ErrGRPCUserNotFound,
		etcdapi.NotLeader:        rpctypes.ErrGRPCNotLeader,
		etcdapi.Unhealthy:        rpctypes.ErrGRPCUnhealthy,
		etcdapi.LearnerNotReady:  rpctypes.ErrGRPCLearnerNotReady,
		etcdapi.NotEnoughStarted: rpctypes.ErrGRPCMemberNotEnoughStarted,
	} {
		if err := update(t, func(net.Conn) error { return refusal }); !etcdapi.Refused(err, reason) {
			t.Errorf("%v is not taken for %q", err, reason)
		}
	}
}
