package handle

import (
	"context"
	"sync/atomic"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/kind"
)

// Fencer makes a request that changes a host, behind the run's fence.
type Fencer interface {
	Change(ctx context.Context, name string, request func(*host.Host, host.Fence) error) error
}

// NewHost returns the handle for a step that changes the reader's host. From then on, the reader and its copies can
// answer from what a write has read back.
func NewHost(reader *Reader, fencer Fencer) *kind.Host {
	reader.readBack = new(atomic.Pointer[readBack])
	return &kind.Host{Reader: *reader, Writer: writer{*reader, fencer}}
}

type writer struct {
	reader Reader
	fencer Fencer
}

// Run implements kind.Writer.
func (w writer) Run(ctx context.Context, command kind.Command) (output string, err error) {
	if _, err := w.reader.begin(ctx, command); err != nil {
		return "", err
	}
	err = w.fencer.Change(ctx, w.reader.Host, func(h *host.Host, fence host.Fence) (err error) {
		output, err = h.Run(ctx, fence, command)
		return err
	})
	if command.Tail {
		w.reader.Secrets.FailedCommand(err)
	}
	return output, err
}

// WriteFile implements kind.Writer.
func (w writer) WriteFile(ctx context.Context, change kind.FileChange) error {
	if _, err := w.reader.begin(ctx, kind.Command{Script: "(write " + change.Target() + ")"}); err != nil {
		return err
	}
	return w.fencer.Change(ctx, w.reader.Host, func(h *host.Host, fence host.Fence) error {
		written, err := h.WriteFile(ctx, fence, change)
		if written != nil {
			w.reader.readBack.Store(&readBack{w.reader.Host, *written})
		}
		return err
	})
}
