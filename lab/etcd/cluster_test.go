package etcd

import (
	"crypto/x509"
	"net"
	"net/netip"
	"reflect"
	"slices"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func start(t *testing.T, layouts ...Layout) (*Cluster, *Writer) {
	t.Helper()
	fake, err := binaries.Lab("lab-fake")
	must(t, err)
	binary, err := binaries.Lab("etcd")
	must(t, err)
	l, err := loopback.Start(loopback.Config{Dir: t.TempDir(), Hosts: len(layouts), Fake: fake})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	cluster, err := Start(t.Context(), l, Config{Binary: binary, Layouts: layouts})
	must(t, err)
	writer, err := cluster.StartWriter(t.Context())
	must(t, err)
	t.Cleanup(writer.Stop)
	return cluster, writer
}

func TestClusterSurvivesRestarts(t *testing.T) {
	cluster, writer := start(t, Args, Flags, YAML)
	ctx, h := t.Context(), cluster.Hosts[0]
	members, err := cluster.Members(ctx)
	must(t, err)
	process, err := ProcessOn(ctx, h)
	must(t, err)

	must(t, cluster.Restart(ctx, cluster.Hosts...))

	if now, err := ProcessOn(ctx, h); err != nil || now == process {
		t.Errorf("the process was %v and is %v (%v)", process, now, err)
	}
	if now, err := cluster.Members(ctx); err != nil || len(now) != 3 || !reflect.DeepEqual(now, members) {
		t.Errorf("the members were %v and are %v (%v)", members, now, err)
	}
	sockets, err := SocketsOn(ctx, h)
	must(t, err)
	peerPort := netip.AddrPortFrom(h.Public, PeerPort)
	if len(sockets.Listening) != 2 || !slices.Contains(sockets.Listening, peerPort) ||
		!slices.ContainsFunc(sockets.Established, func(c Connection) bool { return c.Uses(peerPort) }) {
		t.Errorf("the sockets are %v", sockets)
	}
	must(t, writer.WaitForMore(ctx, 5))
	if report, err := writer.Finish(ctx); err != nil || report.Acknowledged < 6 || len(report.Lost) > 0 {
		t.Errorf("%v (%v)", report, err)
	}
}

func TestWriterReportsADeletedKeyAsLost(t *testing.T) {
	cluster, writer := start(t, Env)
	client, err := cluster.Client()
	must(t, err)
	defer func() { _ = client.Close() }()

	must(t, writer.WaitForMore(t.Context(), 3))
	writer.Stop()
	_, err = client.Delete(t.Context(), "", clientv3.WithFromKey())
	must(t, err)

	report, err := writer.Finish(t.Context())
	must(t, err)
	if report.Acknowledged < 4 || len(report.Lost) != report.Acknowledged {
		t.Errorf("after every key was deleted: %v", report)
	}
}

func TestWriterFollowsAListenerAndFilesShowTheEdit(t *testing.T) {
	cluster, writer := start(t, Env)
	ctx, h := t.Context(), cluster.Hosts[0]
	before, err := cluster.Files(ctx)
	must(t, err)

	must(t, cluster.Stop(ctx, h))
	server, err := cluster.ca.Issue(subject(h.Name), []net.IP{h.Private.AsSlice()}, x509.ExtKeyUsageServerAuth)
	must(t, err)
	for _, f := range pairFiles(server, PKIDir+"/server") {
		must(t, h.WriteFile(ctx, f.path, f.content, f.mode))
	}
	_, err = h.Run(ctx, "sed -i '/CLIENT_URLS/s/"+h.Public.String()+"/"+h.Private.String()+"/' etc/default/etcd")
	must(t, err)
	_, err = h.Run(ctx, "touch etc/etcd/.stray && rm etc/etcd/pki/ca.key")
	must(t, err)
	must(t, cluster.Start(ctx, h))
	must(t, writer.WaitForMore(ctx, 5))

	after, err := cluster.Files(ctx)
	must(t, err)
	want := []string{
		"n1:/etc/default/etcd has other content",
		"n1:/etc/etcd/.stray is new",
		"n1:/etc/etcd/pki/ca.key is gone",
		"n1:/etc/etcd/pki/server.crt has other content",
		"n1:/etc/etcd/pki/server.key has other content",
	}
	if got := before.Diff(after); !slices.Equal(got, want) {
		t.Errorf("the changes are %q", got)
	}
}
