package systemd

import (
	"context"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Dependents returns the running units that systemd stops or restarts with this one, directly or through others, by
// name.
func (u Unit) Dependents(ctx context.Context, host kind.Reader) ([]Unit, error) {
	return u.following(ctx, host, u.Followers)
}

// Displaced returns the running units that systemd stops when this one starts, by name.
func (u Unit) Displaced(ctx context.Context, host kind.Reader) ([]Unit, error) {
	return u.following(ctx, host, u.Conflicts)
}

func (u Unit) following(ctx context.Context, host kind.Reader, names []string) (running []Unit, err error) {
	// Nearly every unit conflicts with shutdown.target.
	seen := map[string]bool{u.Name: true, "shutdown.target": true}
	queue := slices.Clone(names)
	for i := 0; i < len(queue); i++ {
		if seen[queue[i]] {
			continue
		}
		seen[queue[i]] = true
		other, err := Show(ctx, host, queue[i])
		if err != nil {
			return nil, err
		}
		if !other.Down() {
			running = append(running, other)
		}
		queue = append(queue, other.Followers...)
	}
	slices.SortFunc(running, func(a, b Unit) int { return strings.Compare(a.Name, b.Name) })
	return running, nil
}
