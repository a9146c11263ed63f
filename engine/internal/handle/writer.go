package handle

import (
	"context"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/kind"
)

// Fencer makes a request that changes a host, behind the run's fence.
type Fencer interface {
	Change(ctx context.Context, name string, request func(*host.Host, host.Fence) error) error
}

// Writer implements [kind.Writer]. What its requests see afterwards goes to the reader's Prefetched, which must be set.
type Writer struct {
	Reader Reader
	Fencer Fencer
	// Untouched and Then are as in a [host.Fence]. A write also reads its own file back.
	Untouched map[string]string
	Then      host.Look
}

// Run implements kind.Writer.
func (w Writer) Run(ctx context.Context, command kind.Command) (output string, err error) {
	err = w.change(ctx, command, func(h *host.Host, fence host.Fence) (seen host.Seen, err error) {
		output, seen, err = h.Run(ctx, fence, command)
		return seen, err
	})
	if command.Tail {
		w.Reader.Secrets.FailedCommand(err)
	}
	return output, err
}

// WriteFile implements kind.Writer.
func (w Writer) WriteFile(ctx context.Context, change kind.FileChange) error {
	w.Then = w.Then.WithFile(change.Old.Asked)
	traced := kind.Command{Script: "(write " + change.Target() + ")"}
	return w.change(ctx, traced, func(h *host.Host, fence host.Fence) (host.Seen, error) {
		return h.WriteFile(ctx, fence, change)
	})
}

func (w Writer) change(
	ctx context.Context, traced kind.Command, request func(*host.Host, host.Fence) (host.Seen, error),
) error {
	if _, err := w.Reader.begin(ctx, traced); err != nil {
		return err
	}
	return w.Fencer.Change(ctx, w.Reader.Host, func(h *host.Host, fence host.Fence) error {
		fence.Untouched = w.Untouched
		fence.Then = w.Then
		seen, err := request(h, fence)
		for i := range seen.Statuses {
			w.Reader.trace(w.Then.Guards[i])
		}
		if len(seen.Statuses) > 0 && seen.Statuses[0] != 0 {
			seen = host.Seen{} // the kind will want to know why
		}
		w.Reader.Prefetched.Set(w.Reader.Host, w.Then, seen)
		return err
	})
}
