package cert

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"path"
	"slices"

	"github.com/migrate/migrate/engine/kind"
)

//go:embed pair.sh
var pairScript string

// Apply implements kind.Applier. A key and its certificate change at one moment, in either direction,
// because a program that loads one of each may exit.
func (c *Certificate) Apply(ctx context.Context, host *kind.Host, change kind.Change) error {
	createsOrRemoves := func(write kind.FileChange) bool { return !write.Old.Exists || write.Remove }
	writes := change.Files()
	if len(writes) != 2 || slices.ContainsFunc(writes, createsOrRemoves) {
		return writeEach(ctx, host, writes)
	}
	key, certificate := writes[0], writes[1]
	if !bytes.Contains(key.Content, []byte("PRIVATE KEY")) {
		key, certificate = certificate, key
	}
	dir, err := host.RunDir(ctx)
	if err != nil {
		return err
	}
	env := map[string]string{}
	for role, write := range map[string]kind.FileChange{"KEY": key, "CERT": certificate} {
		draft := path.Join(dir, "pair."+role)
		if err := writeDraft(ctx, host, write, draft); err != nil {
			return err
		}
		env[role] = write.Old.Path
		env[role+"_SUM"] = fmt.Sprintf("%x", sha256.Sum256(write.Old.Content))
		env[role+"_RECEIPT"] = write.Receipt
		env["NEW_"+role] = draft
	}
	if _, err := host.Run(ctx, kind.Command{Script: pairScript, Env: env}); err != nil {
		return fmt.Errorf("cannot replace %s and %s: %w", key.Old.Path, certificate.Old.Path, err)
	}
	return nil
}

func writeEach(ctx context.Context, host *kind.Host, writes []kind.FileChange) error {
	for _, write := range writes {
		if err := host.WriteFile(ctx, write); err != nil {
			return err
		}
	}
	return nil
}

// writeDraft makes a write, with its backup, to a copy of the file.
func writeDraft(ctx context.Context, host *kind.Host, write kind.FileChange, draft string) error {
	_, err := host.Run(ctx, kind.Command{
		Script: `rm -f "$DRAFT" && cp -a "$FILE" "$DRAFT"`,
		Env:    map[string]string{"FILE": write.Old.Path, "DRAFT": draft},
	})
	if err != nil {
		return fmt.Errorf("cannot copy %s: %w", write.Old.Path, err)
	}
	copied, err := host.ReadFile(ctx, draft)
	if err != nil {
		return err
	}
	if !bytes.Equal(copied.Content, write.Old.Content) {
		return fmt.Errorf("cannot write %s: someone else changed it just now", write.Old.Path)
	}
	write.Old = copied
	if write.Receipt != "" {
		write.Receipt += ".draft"
	}
	return host.WriteFile(ctx, write)
}
