package engine

import (
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/store"
)

// Simulate replaces all that the engine touches besides its inputs.
func (e *Engine) Simulate(p platform.Platform, disk store.Disk, newNetwork func() host.Network) {
	e.simulated = &world{p, disk, newNetwork}
}
