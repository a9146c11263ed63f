// Package files plans changes to files that can be undone. The old file is
// backed up on its host, and the journal holds only keyed digests.
package files

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
)

// Edit is a file as it should be.
type Edit struct {
	Old     kind.File
	Content []byte
	Mode    *uint32 // nil keeps the old mode
	Owner   string  // empty keeps the old owner
	Remove  bool
	// Keys, if set, is shown in place of a diff of the text.
	Keys []edit.Change

	// Private says that Content or Keys was made from another file, which is private.
	Private bool
	// Given is text of the playbook's own. The diff of a private file shows no other.
	Given string
	// Asked is set by a kind whose Keys may be any of the file's, and says by key what the playbook asked
	// for. Of a private file that is shown in place of the values. Other kinds keep their Keys to addresses and the
	// like.
	Asked map[string]string
}

// Asked words what edits ask of each of the keys that they changed.
func Asked(edits edit.Edits, keys []edit.Change) map[string]string {
	asked := map[string]string{}
	for _, key := range keys {
		var parts []string
		if items := edits.Add[key.Key]; len(items) > 0 {
			parts = append(parts, "with "+strings.Join(items, ", "))
		}
		if items := edits.Remove[key.Key]; len(items) > 0 {
			parts = append(parts, "without "+strings.Join(items, ", "))
		}
		asked[key.Key] = strings.Join(parts, "; ")
		if _, set := edits.Set[key.Key]; set && key.After != nil {
			asked[key.Key] = *key.After
		}
	}
	return asked
}

// Read reads a file that must exist.
func Read(ctx context.Context, host kind.Reader, name string) (kind.File, error) {
	file, err := host.ReadFile(ctx, name)
	if err == nil && !file.Exists {
		return file, fmt.Errorf("cannot read %s on %s: %w", name, host.Name(), fs.ErrNotExist)
	}
	return file, err
}

var quotation = regexp.MustCompile(` '[^']{2,}'`)

// Unquoted is a YAML parser's error without the text that it quotes, which may be a password that starts with a star.
func Unquoted(err error) error {
	return errors.New(quotation.ReplaceAllString(err.Error(), ""))
}

// Plan returns the change that makes the edits, or the one that undoes them.
// edits is not called for a rollback.
func Plan(ctx context.Context, req kind.Request, edits func() ([]Edit, error)) (kind.Change, error) {
	entries, err := decode(req.Prior)
	if err != nil {
		return kind.Change{}, err
	}
	if req.Direction == kind.Rollback {
		return restore(ctx, req, entries)
	}
	wanted, err := edits()
	if err != nil {
		return kind.Change{}, err
	}
	change := kind.Change{AmendsUndo: true}
	var summaries, reversals []string
	for _, e := range wanted {
		write := e.write(req.Sensitive)
		if !needed(write) {
			continue
		}
		e.Private = e.Private || e.Old.Private || (!e.Remove && write.NewMode()&othersRead == 0)
		entries, err = remember(ctx, req, entries, &write, e.Private)
		if err != nil {
			return change, err
		}
		change.Pending = true
		change.Work = append(change.Work, write)
		change.Disrupts = change.Disrupts || isManifest(e.Old)
		summary, diff := describe(write, e)
		summaries = append(summaries, summary)
		change.Diff = append(change.Diff, diff...)
		reversals = append(reversals, reversal(e.Old))
	}
	change.Summary = strings.Join(summaries, ", ")
	change.Reversal = strings.Join(reversals, ", ")
	change.Undo, err = encode(entries)
	return change, err
}

// isManifest reports whether the kubelet will replace a pod as soon as the file changes.
func isManifest(file kind.File) bool {
	return file.Exists && strings.HasSuffix(path.Dir(file.Path), "/etc/kubernetes/manifests") &&
		!strings.HasPrefix(path.Base(file.Path), ".")
}

const othersRead = 0o004

var privateKey = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]*PRIVATE KEY`)

func (e Edit) write(sensitive bool) kind.FileChange {
	if e.Remove {
		return kind.FileChange{Old: e.Old, Remove: true}
	}
	write := kind.FileChange{Old: e.Old, Content: e.Content, Mode: e.Mode, Owner: e.Owner}
	if e.Mode == nil && !e.Old.Exists && !sensitive && !e.Private && !privateKey.Match(e.Content) {
		write.Mode = new(uint32(0o644))
	}
	return write
}

func needed(write kind.FileChange) bool {
	old := write.Old
	if write.Remove {
		return old.Exists
	}
	sameAttributes := old.Mode == write.NewMode() && owns(write.Owner, old)
	return !old.Exists || !bytes.Equal(old.Content, write.Content) || !sameAttributes
}

func reversal(old kind.File) string {
	if old.Exists {
		return "restore " + old.Path
	}
	return "remove " + old.Path
}

const modeKey, ownerKey = "(mode)", "(owner)"

func describe(write kind.FileChange, e Edit) (string, []kind.Difference) {
	old := write.Old
	if write.Remove {
		name := old.Path
		if old.Link != "" {
			name = old.Link
		}
		return "remove " + name, []kind.Difference{
			{Subject: name, Key: "sha256", Before: new(old.Digest()), Private: e.Private},
		}
	}
	var diff []kind.Difference
	for _, key := range e.Keys {
		diff = append(diff, kind.Difference{
			Subject: old.Path, Key: key.Key, Before: key.Before, After: key.After,
			Private: e.Private && e.Asked != nil, Given: e.Asked[key.Key],
		})
	}
	if before, after := string(old.Content), string(write.Content); len(e.Keys) == 0 && before != after {
		diff = append(diff, kind.Difference{
			Subject: old.Path,
			Before:  &before,
			After:   &after,
			Private: e.Private,
			Given:   e.Given,
		})
	}
	mode := kind.Difference{Subject: old.Path, Key: modeKey, After: new(fmt.Sprintf("%04o", write.NewMode()))}
	owner := kind.Difference{Subject: old.Path, Key: ownerKey, After: &write.Owner}
	verb := "create "
	if old.Exists {
		verb = "edit "
		mode.Before = new(fmt.Sprintf("%04o", old.Mode))
		owner.Before = new(old.User + ":" + old.Group)
	}
	if write.NewMode() != old.Mode {
		diff = append(diff, mode)
	}
	if !owns(write.Owner, old) {
		diff = append(diff, owner)
	}
	return verb + old.Path, diff
}
