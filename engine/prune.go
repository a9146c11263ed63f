package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
)

// Pruning says where to prune, and what.
type Pruning struct {
	Inventory string
	Lost      []string // hosts that are left out
	Runs      []string // all that are over, if empty
}

// Prune removes the backups, snapshots and journals that runs which are over keep on the hosts. confirm sees those
// runs, and with no run named also those that are still needed. It refuses by returning an error.
func (e *Engine) Prune(ctx context.Context, what Pruning, confirm func([]*Holding) error) error {
	s, err := e.newSession(nil)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.visit(Reopening{Inventory: what.Inventory, Lost: what.Lost}); err != nil {
		return err
	}
	if err := requireKnown(s.loader.Setup.Inventory, "--lost", what.Lost); err != nil {
		return err
	}
	holdings, err := s.store.Holdings(ctx)
	if err != nil {
		return s.fail(err)
	}
	holdings, err = chooseHoldings(holdings, what.Runs)
	if err != nil {
		return err
	}
	if err := confirm(holdings); err != nil {
		return err
	}
	for _, holding := range sets.Filter(holdings, func(h *Holding) bool { return h.Needed == "" }) {
		if err := s.store.Prune(ctx, holding); err != nil {
			return s.fail(err)
		}
	}
	return nil
}

func chooseHoldings(all []*Holding, runs []string) ([]*Holding, error) {
	for _, run := range runs {
		i := slices.IndexFunc(all, func(h *Holding) bool { return h.Run == run })
		if i < 0 {
			return nil, fmt.Errorf("no host keeps anything of a run named %q. "+
				"To list those that do: migrate prune -i INVENTORY --dry-run", run)
		}
		if all[i].Needed != "" {
			return nil, fmt.Errorf("run %s cannot be pruned: %s. Resume it, roll it back or abandon it first",
				run, all[i].Needed)
		}
	}
	return sets.Filter(all, func(h *Holding) bool { return len(runs) == 0 || slices.Contains(runs, h.Run) }), nil
}
