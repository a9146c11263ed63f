package undo

import (
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/migrate/migrate/engine/kind"
)

// A Setting is something on a host that is in one state S at a time, such as a link or a mount.
type Setting[S any] interface {
	// Look returns the state that it is in.
	Look(ctx context.Context, req kind.Request) (S, error)
	// Want returns the state that it must be in.
	Want(now S) (S, error)
	// Move describes a change of state, with a Diff only if there is one. Its Work must cope with work that is half
	// done, and in a rollback with none being needed.
	Move(req kind.Request, dir string, from, to S) kind.Change
}

// moved is the undo data of a [Setting]. It is written on the host just before the work, so it also tells whether that
// has begun, and it leaves the step's own undo data free.
type moved[S any] struct {
	Before S `json:"before"`
	After  S `json:"after"`
}

const (
	readScript  = `[ ! -e "$RECORD" ] || cat "$RECORD"`
	writeScript = `printf %s "$TEXT" >"$RECORD.part" && sync "$RECORD.part" && mv "$RECORD.part" "$RECORD" && ` +
		`sync "${RECORD%/*}"`
	removeScript = `rm -f "$RECORD"`
)

// record is where a step's [moved] is, and what it holds if it exists.
type record[S any] struct {
	moved[S]
	dir, name string
	exists    bool
}

func readRecord[S any](ctx context.Context, req kind.Request) (r record[S], err error) {
	r.dir, err = req.Host.RunDir(ctx)
	r.name = path.Join(r.dir, req.ID+".moved")
	if err != nil || req.Phase == kind.Fresh {
		return r, err
	}
	text, err := req.Host.Query(ctx, r.command(readScript, ""))
	if err != nil || text == "" {
		return r, err
	}
	r.exists = true
	r.moved, err = Decode[moved[S]](&kind.Change{Undo: []byte(text)})
	return r, err
}

func (r record[S]) command(script, text string) kind.Command {
	return kind.Command{Script: script, Env: map[string]string{"RECORD": r.name, "TEXT": text}, Tidy: true}
}

// Plan returns the change that brings a setting into the state that it wants, or back. subject names it in errors.
func Plan[S any](ctx context.Context, req kind.Request, subject string, setting Setting[S]) (kind.Change, error) {
	r, err := readRecord[S](ctx, req)
	if err != nil || (req.Direction == kind.Rollback && !r.exists) {
		return kind.Change{}, err
	}
	now, err := setting.Look(ctx, req)
	if err != nil {
		return kind.Change{}, err
	}
	if req.Direction == kind.Rollback {
		return r.planUndo(req, subject, setting, now)
	}
	if !r.exists || r.isForeign(req, setting, now) {
		r.Before = now
	}
	r.After, err = setting.Want(now)
	if err != nil {
		return kind.Change{}, err
	}
	change := setting.Move(req, r.dir, now, r.After)
	if len(change.Diff) == 0 {
		return kind.Change{}, nil
	}
	text, err := Encode(r.moved)
	change.Pending = true
	change.Work = slices.Insert(change.Work, 0, kind.Operation(r.command(writeScript, string(text))))
	req.Direction = kind.Rollback
	change.Reversal = setting.Move(req, r.dir, r.After, r.Before).Summary
	return change, err
}

// isForeign reports whether a state is someone else's doing. Half-done work leaves each key as it was before, as it
// will be after, or absent.
func (r record[S]) isForeign(req kind.Request, setting Setting[S], now S) bool {
	notAsBefore := setting.Move(req, r.dir, now, r.Before).Diff
	return slices.ContainsFunc(setting.Move(req, r.dir, now, r.After).Diff, func(d kind.Difference) bool {
		return d.Before != nil && slices.ContainsFunc(notAsBefore, func(other kind.Difference) bool {
			return other.Key == d.Key
		})
	})
}

func (r record[S]) planUndo(req kind.Request, subject string, setting Setting[S], now S) (kind.Change, error) {
	change := setting.Move(req, r.dir, now, r.Before)
	foreign := len(setting.Move(req, r.dir, r.After, now).Diff) > 0
	if req.Phase == kind.Begun || req.Attempt != nil {
		foreign = r.isForeign(req, setting, now)
	}
	switch {
	case len(change.Diff) == 0:
		change.Summary = "clear up after the change of " + subject
		change.Disrupts = false
	case foreign && !req.Force:
		conflict := &kind.ConflictError{Subject: subject}
		for _, d := range change.Diff {
			before, after := d.Texts()
			conflict.Now += fmt.Sprintf("%s: %s\n", d.Key, before)
			conflict.Restored += fmt.Sprintf("%s: %s\n", d.Key, after)
		}
		return kind.Change{}, kind.Permanent(conflict)
	}
	change.Pending = true
	change.Work = append(change.Work, r.command(removeScript, ""))
	return change, nil
}

// Together makes one change of two, of which only main may have undo data. A rollback does main first.
func Together(req kind.Request, setting, main kind.Change) kind.Change {
	if !setting.Pending {
		return main
	}
	if !main.Pending {
		setting.Undo = main.Undo
		return setting
	}
	first, second := setting, main
	if req.Direction == kind.Rollback {
		first, second = main, setting
	}
	main.Summary = first.Summary + ", and " + second.Summary
	main.Reversal = main.Reversal + ", and " + setting.Reversal
	main.Diff = slices.Concat(first.Diff, second.Diff)
	main.Work = slices.Concat(first.Work, second.Work)
	main.Warnings = slices.Concat(first.Warnings, second.Warnings)
	main.Disrupts = main.Disrupts || setting.Disrupts
	main.Irreversible = main.Irreversible || setting.Irreversible
	return main
}

// Differences collects a Diff.
type Differences []kind.Difference

// Add notes a key if its value changes. An empty one is absent.
func (d *Differences) Add(subject, key, before, after string) {
	value := func(text string) *string {
		if text == "" {
			return nil
		}
		return &text
	}
	if before != after {
		*d = append(*d, kind.Difference{Subject: subject, Key: key, Before: value(before), After: value(after)})
	}
}
