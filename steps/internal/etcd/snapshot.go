package etcd

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Snapshot is the step that saves the database in the run's directory on the
// member's host. No rollback restores or removes it.
type Snapshot struct {
	Member Member `arg:"member,required" doc:"The member: one result of an etcd_member block."`
	Path   string `out:"path" doc:"Path of the snapshot on the member's host."`
}

// SnapshotKind defines the step "etcd_snapshot".
func SnapshotKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_snapshot",
		Step:  &Snapshot{},
		Scope: kind.Resource,
		Summary: "Saves a snapshot in the run's directory on the member's host, if a later step has changes to " +
			"make. A rollback neither restores nor removes the snapshot.",
		Example: memberExample + `
step "etcd_snapshot" "snapshot" {
  hosts  = group.etcd[0]
  member = data.member[host.name]
}
`,
	}
}

var (
	_ kind.Applier  = (*Snapshot)(nil)
	_ kind.Preparer = (*Snapshot)(nil)
)

// Prepares implements kind.Preparer.
func (*Snapshot) Prepares() {}

// Plan implements kind.Step.
func (s *Snapshot) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil || req.Direction == kind.Rollback {
		return kind.Change{}, err
	}
	if req.Host.Name() != s.Member.Host {
		return kind.Change{}, kind.Permanent(fmt.Errorf("a snapshot holds secrets, "+
			"so it stays on the member's own host. Run this step on %s", s.Member.Host))
	}
	s.Path = path.Join(dir, req.ID+".db")
	if saved, err := exists(ctx, req.Host, s.Path); saved || err != nil {
		return kind.Change{}, err
	}
	free, err := freeSpace(ctx, req.Host, s.Path)
	if err != nil {
		return kind.Change{}, err
	}
	// Starting one shows its size, and that we have the right.
	err = new(Routes).with(ctx, req.Host, s.Member, 2*dial.Timeout, func(ctx context.Context, c client) error {
		size, err := snapshotSize(ctx, c)
		if err != nil {
			return failure("starting a snapshot", err)
		}
		if uint64(free) < 2*size {
			return fmt.Errorf("the snapshot takes %d MiB, and %s has only %d MiB free. Make room for twice its size, "+
				"so that etcd does not run out", size>>20, path.Dir(dir), free>>20)
		}
		return nil
	})
	restore := "migrate apply etcd-recover -i INVENTORY --var " + shell.Word("snapshot="+s.Member.Host+":"+s.Path)
	return kind.Change{
		Pending: true,
		Keep:    true,
		Summary: "save a snapshot as " + s.Path,
		Saves:   &kind.Snapshot{Path: s.Path, Restore: restore},
	}, err
}

func snapshotSize(ctx context.Context, c client) (uint64, error) {
	for first, err := range c.Snapshot(ctx) {
		if err != nil {
			return 0, err
		}
		return first.RemainingBytes + uint64(len(first.Blob)), nil
	}
	return 0, errors.New("it is empty")
}

// Apply implements kind.Applier.
func (s *Snapshot) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	return upload(ctx, host, s.Path, func(save func([]byte) error) error {
		return new(Routes).with(ctx, host.Reader, s.Member, 24*time.Hour, func(ctx context.Context, c client) error {
			return download(ctx, c, save)
		})
	})
}

// download hands a snapshot to save in pieces, and checks the digest that etcd ends it with.
func download(ctx context.Context, c client, save func([]byte) error) error {
	database := sha256.New()
	var piece, last []byte
	for message, err := range c.Snapshot(ctx) {
		if err != nil {
			return outcome("taking the snapshot", err)
		}
		database.Write(last)
		last = message.Blob
		piece = append(piece, message.Blob...)
		if len(piece) >= pieceSize {
			if err := save(piece); err != nil {
				return err
			}
			piece = nil
		}
	}
	if !bytes.Equal(last, database.Sum(nil)) {
		return errors.New("the snapshot does not match its own digest")
	}
	return save(piece)
}
