package system

import (
	"context"
	"errors"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// TCP is the check that connects to an address.
type TCP struct {
	Address dial.Address `arg:"address,required" doc:"Address to connect to, as HOST:PORT."`
	Expect  string       `arg:"expect" words:"open closed reachable" doc:"Expected state of the port. reachable means open or closed (connection refused), as opposed to no answer."`
}

// TCPKind defines the check "tcp".
func TCPKind() kind.Kind {
	return kind.Kind{
		Name:    "tcp",
		Check:   &TCP{Expect: "open"},
		Summary: "Passes when a TCP port is in the expected state, as seen from the host.",
		Example: `check "tcp" "listening" {
  hosts   = group.app
  address = hostport(host.address, 8443)
}
`,
	}
}

// Check implements kind.Check.
func (t *TCP) Check(ctx context.Context, req kind.Request) error {
	conn, err := dial.TCP(ctx, req.Host, string(t.Address))
	if err != nil {
		if t.Expect != "open" && errors.Is(err, kind.ErrRefused) {
			return nil
		}
		return err
	}
	_ = conn.Close() // nothing was sent
	if t.Expect == "closed" {
		return fmt.Errorf("something listens on %s", t.Address)
	}
	return nil
}
