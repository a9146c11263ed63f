package host

import (
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// SSH is the [Network] of real hosts.
type SSH struct {
	pool *sshconn.Pool
}

// NewSSH contacts no host yet.
func NewSSH(options sshconn.Options) SSH {
	return SSH{sshconn.NewPool(options)}
}

// Conn implements Network.
func (s SSH) Conn(host inventory.Host, presence func(error)) Conn {
	conn := s.pool.Host(host.SSH)
	conn.Report(presence)
	return Shell{conn}
}

// Local implements Network.
func (SSH) Local(dir string) Conn {
	return Shell{&sshconn.Local{Dir: dir}}
}

// Close implements Network.
func (s SSH) Close() {
	_ = s.pool.Close() // nothing is in flight, and the hosts hold no state that depends on a clean end
}
