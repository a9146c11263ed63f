package files

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// restore plans putting files back as they were.
func restore(ctx context.Context, req kind.Request, entries []entry) (kind.Change, error) {
	var change kind.Change
	var summaries []string
	for _, e := range slices.Backward(entries) {
		file, err := req.Host.ReadFile(ctx, e.Path)
		if err != nil {
			return change, err
		}
		now, err := see(ctx, req.Host, file)
		if err != nil {
			return change, err
		}
		write, err := e.undo(ctx, req, now)
		if err != nil {
			return change, err
		}
		if write == nil {
			continue
		}
		summary, diff := describe(*write, Edit{Private: e.private(now) || (write.Remove && req.Sensitive)})
		if !write.Remove {
			summary = "restore " + e.Path
			if keys := e.reversed(req.Prior.Diff, now); len(keys) > 0 && e.wrote(now) {
				diff = keys
			}
		}
		change.Pending = true
		change.Work = append(change.Work, *write)
		summaries = append(summaries, summary)
		change.Diff = append(change.Diff, diff...)
	}
	change.Summary = strings.Join(summaries, ", ")
	return change, nil
}

func (e entry) private(now seen) bool {
	return e.Private || now.Private || (e.Backup != "" && e.Before.Mode&othersRead == 0)
}

// reversed turns the file's journalled diff round, if it is all keys.
func (e entry) reversed(diff []kind.Difference, now seen) (keys []kind.Difference) {
	for _, d := range diff {
		if d.Subject != e.Path {
			continue
		}
		if d.Key == "" {
			return nil
		}
		d.Before, d.After = d.After, d.Before
		d.Given = "" // it words the forward change
		// Format 1 journalled the old values of private files too. A change that is only planned is marked already.
		if e.Receipt == "" && e.private(now) && d.Key != modeKey && d.Key != ownerKey {
			d.Private = true
		}
		keys = append(keys, d)
	}
	return keys
}

// undo returns the write that restores the file, or nil if there is no need.
func (e entry) undo(ctx context.Context, req kind.Request, now seen) (*kind.FileChange, error) {
	if e.Before.matches(now) || (e.Link && now.Link != "") {
		return nil, nil
	}
	traces, err := e.traces(ctx, req)
	if err != nil || !traces.Made {
		return nil, err // the difference is someone else's
	}
	write := &kind.FileChange{Old: now.File, Restore: e.Backup, Mode: &e.Before.Mode, Owner: e.Before.Owner}
	if e.Backup == "" {
		write.Remove = true
		write.Prune = e.Missing
		write.Void = e.Receipt
	} else {
		write.Content, err = e.backup(ctx, req)
		if err != nil {
			return nil, err
		}
	}
	conflict, err := e.conflict(ctx, req, now, traces, write.Content)
	switch {
	case err != nil:
		return nil, err
	case conflict == nil:
		return write, nil
	case !req.Force:
		return nil, kind.Permanent(conflict)
	}
	write.Backup = now.backupName()
	return write, nil
}

// conflict says what someone else has changed since the write, if anything.
func (e entry) conflict(
	ctx context.Context, req kind.Request, now seen, traces kind.Traces, restored []byte,
) (*kind.ConflictError, error) {
	conflict := &kind.ConflictError{Subject: e.Path, Private: e.private(now)}
	switch {
	case !slices.ContainsFunc(e.After, func(v version) bool { return v.sameContent(now) }):
		conflict.Now = string(now.Content)
		conflict.Restored = string(restored)
	case !e.wrote(now):
		conflict.Subject = fmt.Sprintf("the mode or owner (now %04o, %s:%s) of %s", now.Mode, now.User,
			now.Group, e.Path)
	case now.Exists && traces.Attributes != traces.Written:
		conflict.Subject = "the ACL, a capability or another attribute of " + e.Path
		conflict.Now = traces.Attributes
		conflict.Restored = traces.Written
	case now.Exists || traces.Twin == "":
		return nil, nil
	default:
		file, err := req.Host.ReadFile(ctx, traces.Twin)
		if err != nil {
			return nil, err
		}
		twin, err := see(ctx, req.Host, file)
		if err != nil || !twin.Exists || e.Before.matches(twin) {
			return nil, err
		}
		conflict.Subject = "a hard link of " + e.Path
		conflict.Now = string(twin.Content)
		conflict.Restored = string(restored)
		conflict.Private = conflict.Private || twin.Mode&othersRead == 0
	}
	return conflict, nil
}

func (e entry) backup(ctx context.Context, req kind.Request) ([]byte, error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil || e.Link {
		return nil, err
	}
	name := path.Join(dir, e.Backup)
	file, err := req.Host.ReadFile(ctx, name)
	if err != nil {
		return nil, err
	}
	backup, err := see(ctx, req.Host, file)
	if err == nil && !e.Before.sameContent(backup) {
		err = kind.Permanent(fmt.Errorf("the backup %s is missing or altered. Put it back, or restore %s by hand",
			name, e.Path))
	}
	return backup.Content, err
}
