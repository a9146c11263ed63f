package system

import (
	"context"
	"errors"
	"fmt"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
)

// TCP is the check that connects to an address.
type TCP struct {
	Address dial.Address `arg:"address,required" doc:"HOST:PORT."`
	Expect  string       `arg:"expect" words:"open closed reachable" doc:"reachable is open or closed, as against no answer."`
}

// Check implements engine.Check.
func (t *TCP) Check(ctx context.Context, req engine.Request) error {
	conn, err := dial.TCP(ctx, req.Host, string(t.Address))
	if err != nil {
		if t.Expect != "open" && errors.Is(err, engine.ErrRefused) {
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
