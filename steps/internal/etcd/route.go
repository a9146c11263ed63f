package etcd

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// Routes remembers how to reach each member for as long as that works. Finding
// out takes four commands on its host, and gates and watches ask all the time.
// The zero value is ready to use.
type Routes struct {
	mu     sync.Mutex
	known  map[routeKey]route
	logins map[loginKey]*etcdapi.Login
}

type routeKey struct{ host, id, clientCert string }

func (m Member) routeKey() routeKey {
	return routeKey{m.Host, m.ID, m.ClientCert}
}

// route is how to reach a member's client port from its own host.
type route struct {
	address string
	tls     *tls.Config // nil for a listener with none
	expires time.Time   // zero, unless a better one may appear
}

func (r *Routes) recall(m Member) (route, bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	way, ok := r.known[m.routeKey()]
	return way, ok && (way.expires.IsZero() || time.Now().Before(way.expires))
}

func (r *Routes) remember(m Member, way route) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.known == nil {
		r.known = map[routeKey]route{}
	}
	r.known[m.routeKey()] = way
}

func (r *Routes) forget(m Member) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.known, m.routeKey())
}

// dial connects to a member from its own host.
func (r *Routes) dial(ctx context.Context, host kind.Reader, m Member) (net.Conn, route, error) {
	if way, ok := r.recall(m); ok {
		if conn, err := dial.TCP(ctx, host, way.address); err == nil {
			return conn, way, nil
		}
		r.forget(m)
	}
	way, err := m.route(ctx, host)
	if err != nil {
		return nil, way, err
	}
	r.remember(m, way)
	conn, err := dial.TCP(ctx, host, way.address)
	return conn, way, err
}

// route asks the process where it listens, because that changes during a move.
func (m Member) route(ctx context.Context, host kind.Reader) (route, error) {
	const lastResortFor = 3 * time.Second
	if m.Address != "" {
		config, err := m.clientTLS(ctx, host)
		return route{address: m.Address, tls: config}, err
	}
	sockets, err := m.sockets(ctx, host)
	if err != nil {
		return route{}, err
	}
	listener, ok := m.clientListener(sockets.listening)
	if !ok {
		return route{}, fmt.Errorf("%s is running, but does not listen for clients", m.Unit)
	}
	way := route{address: dialable(listener.address)}
	if m.reach(listener.address) == original {
		way.expires = time.Now().Add(lastResortFor)
	}
	if listener.secure {
		way.tls, err = m.clientTLS(ctx, host)
	}
	return way, err
}

// reach ranks a listener. The addresses that the member started with come last,
// so that we are not among the clients who are still on those.
type reach int

const (
	local reach = iota
	added
	original
)

func (m Member) reach(listener netip.AddrPort) reach {
	if isLocalhost(listener.Addr()) || listener.Addr().IsUnspecified() {
		return local
	}
	if _, ok := m.configured(listener); ok {
		return original
	}
	return added
}

// configured returns the client URL that the member started with for a listener.
func (m Member) configured(listener netip.AddrPort) (endpoint, bool) {
	for _, e := range endpoints(m.ListenClientURLs) {
		if e.address == listener {
			return e, true
		}
	}
	return endpoint{}, false
}

// clientListener picks the best of a process's listeners. A new one has the scheme of an old one on its port.
func (m Member) clientListener(listening []netip.AddrPort) (endpoint, bool) {
	listening = slices.DeleteFunc(slices.Clone(listening), func(l netip.AddrPort) bool {
		return !slices.Contains(ports(m.ListenClientURLs), l.Port())
	})
	if len(listening) == 0 {
		return endpoint{}, false
	}
	models := endpoints(append([]string{m.ListenClientURL}, m.ListenClientURLs...))
	modelOf := func(listener netip.AddrPort) int {
		return slices.IndexFunc(models, func(e endpoint) bool { return e.address.Port() == listener.Port() })
	}
	best := slices.MinFunc(listening, func(a, b netip.AddrPort) int {
		return cmp.Or(cmp.Compare(m.reach(a), m.reach(b)), cmp.Compare(modelOf(a), modelOf(b)))
	})
	if e, ok := m.configured(best); ok {
		return e, true
	}
	return endpoint{models[modelOf(best)].secure, best}, true
}

// clientTLS trusts the key in the member's own certificate file. A name proves
// nothing here, because the address may be one that is yet to be added to it.
func (m Member) clientTLS(ctx context.Context, host kind.Reader) (*tls.Config, error) {
	own, err := dial.Certificates(ctx, host, m.CertFile)
	if err != nil {
		return nil, err
	}
	config, err := dial.Identity{ClientCert: m.ClientCert, ClientKey: m.ClientKey, Insecure: true}.Config(ctx, host)
	if err != nil {
		return nil, err
	}
	config.VerifyConnection = func(state tls.ConnectionState) error {
		if !slices.Equal(state.PeerCertificates[0].RawSubjectPublicKeyInfo, own[0].RawSubjectPublicKeyInfo) {
			return fmt.Errorf("the server does not have the key of %s", m.CertFile)
		}
		return nil
	}
	return config, nil
}
