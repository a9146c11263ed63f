package engine

import (
	"context"
	"net"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// barred is the transport of a host that the inventory gives no way to reach. It is the reason.
type barred string

func (b barred) Error() string { return string(b) }

func (b barred) Run(context.Context, sshconn.Command) (sshconn.Result, error) {
	return sshconn.Result{}, b
}

func (b barred) Dial(context.Context, string) (net.Conn, error) { return nil, b }
