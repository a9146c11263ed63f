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
	Address dial.Address `arg:"address,required" doc:"HOST:PORT."`
	Expect  string       `arg:"expect" words:"open closed reachable" doc:"reachable is open or closed, as against no answer."`
}

// TCPKind defines the check "tcp".
func TCPKind() kind.Kind {
	return kind.Kind{
		Name:    "tcp",
		Check:   &TCP{Expect: "open"},
		Summary: "Holds when a port is as expected, seen from the host.",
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
