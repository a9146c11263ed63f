package sshconn

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"syscall"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"

	"github.com/migrate/migrate/internal/sshtest"
)

func wantEcho(t *testing.T, conn net.Conn) {
	t.Helper()
	_, err := io.WriteString(conn, "ping")
	check(t, err)
	check(t, conn.(interface{ CloseWrite() error }).CloseWrite())
	got, err := io.ReadAll(conn)
	if err != nil || string(got) != "ping" {
		t.Errorf("got %q, %v", got, err)
	}
	check(t, conn.Close())
}

func dialEcho(t *testing.T, r runner) net.Conn {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	conn, err := r.Dial(ctx, listen(t, echo).String())
	check(t, err)
	return conn
}

func TestDialNeedsNoShellAndSurvivesALoss(t *testing.T) {
	h := startHost(t, loginShell(t, "exit 1"))
	conn := h.connect(t, Options{})
	wantEcho(t, dialEcho(t, conn))
	h.Drop()
	wantEcho(t, dialEcho(t, conn))
}

func TestDialWhileACommandRuns(t *testing.T) {
	h := startHost(t, sshtest.Config{})
	conn, started := h.connect(t, Options{}), newFifo(t, h.dir, "started")
	background(t.Context(), conn, "echo >started; sleep 9999")
	started.receive(t)
	wantEcho(t, dialEcho(t, conn))
}

func TestTunnelDeadline(t *testing.T) {
	conn := dialEcho(t, startHost(t, sshtest.Config{}).connect(t, Options{}))
	check(t, conn.SetDeadline(time.Now()))
	_, err := conn.Read(make([]byte, 1))
	wantError(t, err, os.ErrDeadlineExceeded)

	check(t, conn.SetDeadline(time.Time{}))
	wantEcho(t, conn)
}

func TestDialErrors(t *testing.T) {
	closed := closedPort(t).String()
	h := startHost(t, sshtest.Config{})
	conn := h.connect(t, Options{})
	_, err := conn.Dial(t.Context(), "127.0.0.1:http")
	wantError(t, err, nil, "HOST:PORT")
	_, err = conn.Dial(t.Context(), closed)
	wantError(t, err, ErrRefused, closed)
	wantAccepted(t, h, 1)

	_, err = startHost(t, sshtest.Config{NoForwarding: true}).connect(t, Options{}).Dial(t.Context(), closed)
	wantError(t, err, ErrNoForwarding, "AllowTcpForwarding")
}

// The test's server turns away any address but loopback, without dialling it.
func TestAnOldServerIsNotBlamedForAMissingRoute(t *testing.T) {
	const nowhere = "192.0.2.1:2379"
	_, err := startHost(t, sshtest.Config{OldOpenSSH: true}).connect(t, Options{}).Dial(t.Context(), nowhere)
	wantError(t, err, nil, "no route")
	closed := sshtest.Config{OldOpenSSH: true, NoForwarding: true}
	_, err = startHost(t, closed).connect(t, Options{}).Dial(t.Context(), nowhere)
	wantError(t, err, ErrNoForwarding)
}

func TestLocalDial(t *testing.T) {
	wantEcho(t, dialEcho(t, Local{}))
	_, err := Local{}.Dial(t.Context(), closedPort(t).String())
	wantError(t, err, ErrRefused, syscall.ECONNREFUSED.Error())
}

func TestTunnelCarriesHTTPS(t *testing.T) {
	conn := startHost(t, sshtest.Config{}).connect(t, Options{})
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	client := server.Client()
	client.Transport.(*http.Transport).DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
		return conn.Dial(ctx, address)
	}
	for range 2 {
		response, err := client.Get(server.URL)
		check(t, err)
		_, err = io.Copy(io.Discard, response.Body)
		check(t, err)
		check(t, response.Body.Close())
	}
}

func TestTunnelCarriesGRPC(t *testing.T) {
	conn := startHost(t, sshtest.Config{}).connect(t, Options{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	server := grpc.NewServer()
	grpc_health_v1.RegisterHealthServer(server, health.NewServer())
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()

	client, err := grpc.NewClient("passthrough:///"+listener.Addr().String(),
		grpc.WithContextDialer(conn.Dial), grpc.WithTransportCredentials(insecure.NewCredentials()))
	check(t, err)
	_, err = grpc_health_v1.NewHealthClient(client).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	check(t, err)
	check(t, client.Close())
}
