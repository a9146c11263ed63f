package engine

import (
	"context"
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// fingerprintOf tells whether a secret has changed. It is slow, and so short that
// countless secrets share it, because it is stored where the secret must not be.
func fingerprintOf(place string, secret []byte) string {
	const iterations, bytes = 20_000, 2
	sum, _ := pbkdf2.Key(sha256.New, string(secret), []byte(place), iterations, bytes) // fails only for other sizes
	return hex.EncodeToString(sum)
}

// fingerprint is that of sensitive data.
func fingerprint(t *task, r *result) string {
	if t.kind.Volatile || t.block.Volatile {
		return ""
	}
	steady := maps.Clone(r.secret)
	for _, field := range t.block.Spec.Outputs {
		if field.Volatile {
			delete(steady, field.Name)
		}
	}
	return fingerprintOf(digestOf(t.Place), []byte(digestOf(steady)))
}

// rereadSecrets looks up again the data that the journal does not hold. Unless
// mayDiffer, it must be what the run has been working with.
func (w *walk) rereadSecrets(ctx context.Context, mayDiffer bool) error {
	for _, b := range w.playbook.All {
		for at, r := range w.state.of(b.Address()).results {
			if b.Family != playbook.Data || !r.Sensitive || r.secret != nil {
				continue
			}
			place := Place{b.Address(), at.host, at.key}
			fresh, err := w.readAgain(ctx, b, at)
			switch {
			case fresh == nil && err == nil:
				continue
			case err != nil:
				return failed(place, fmt.Errorf("this is sensitive, so it is not in the journal, and reading it again failed: %w", err))
			case fresh.Fingerprint != r.Fingerprint && !mayDiffer:
				return failed(place, errors.New("this is sensitive, so it was read again, and it is no longer what the run has worked with. Put it back, or add --reload to go on with the new value"))
			}
			w.state.edit(b.Address()).store(at, *fresh, r.final)
		}
	}
	return nil
}

// readAgain returns nil if the block no longer has that instance.
func (w *walk) readAgain(ctx context.Context, b *playbook.Block, at slot) (*result, error) {
	tasks, err := w.expand(b, scope{rolling: b.Parent, hosts: []string{at.host}}, true)
	i := slices.IndexFunc(tasks, func(t *task) bool { return t.slot() == at && !t.Skipped })
	if err != nil || i < 0 {
		return nil, err
	}
	if err := w.canRun(tasks[i : i+1]); err != nil {
		return nil, err
	}
	return w.reread(ctx, tasks[i])
}

// reread shows a data task the backup of each file that the run has written since it first looked.
func (w *walk) reread(ctx context.Context, t *task) (*result, error) {
	backups := map[hostPath]string{}
	for _, r := range w.records {
		if r.Type == EventResult && r.Place == t.Place {
			clear(backups)
		}
		for name, backup := range r.Backups {
			if _, earlier := backups[hostPath{r.Via, name}]; !earlier && r.Via == t.Via {
				backups[hostPath{r.Via, name}] = backup
			}
		}
	}
	then := *w
	then.overlay = newOverlay()
	host := w.request(t, w.goal.Direction).Host
	for at, backup := range backups {
		var file File
		if backup != "" {
			dir, err := host.RunDir(ctx)
			if err == nil {
				file, err = host.ReadFile(ctx, path.Join(dir, backup))
			}
			if err != nil {
				return nil, err
			}
		}
		// Without its backup, the write never began.
		if file.Path = at.path; file.Exists || backup == "" {
			then.overlay.files[at] = file
		}
	}
	return then.lookUp(ctx, t)
}
