package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// RecallSecrets gives the state what the journal does not hold. Private values come from the hosts, and one that cannot
// be had stops only what needs it. Sensitive data is read again, and unless it mayDiffer must be what the run has been
// working with.
func (r *Runner) RecallSecrets(mayDiffer bool) error {
	r.recallPaths()
	for _, b := range r.Program.All {
		progress := r.State().Of(b.Address())
		for _, at := range slices.SortedFunc(maps.Keys(progress.Results), state.ComparePlaces) {
			if result := progress.Results[at]; result.Kept != "" && result.Secret == nil {
				r.State().Restore(at, r.recallResult(b, at, result, mayDiffer))
			}
		}
		for _, at := range slices.SortedFunc(maps.Keys(progress.Steps), state.ComparePlaces) {
			r.recallUndo(b, progress.Steps[at])
		}
	}
	for _, b := range r.Program.All {
		results := r.State().Of(b.Address()).Results
		for _, at := range slices.SortedFunc(maps.Keys(results), state.ComparePlaces) {
			if result := results[at]; b.Family == playbook.Data && result.Sensitive && result.Secret == nil {
				if err := r.recallSensitive(b, at, mayDiffer); err != nil {
					return problem.At(at, err)
				}
			}
		}
	}
	return nil
}

func (r *Runner) recallPaths() {
	recalled := map[string]map[string]string{}
	for _, record := range r.Journal.Records {
		if record.PrivateBackups == "" {
			continue
		}
		var backups map[string]string
		encoded, err := r.store.GetPrivate(r.Ctx, record.Via, record.PrivateBackups)
		if err == nil {
			err = json.Unmarshal(encoded, &backups)
		}
		if err != nil {
			r.Program.Missing = sets.Union(r.Program.Missing, fmt.Sprintf(
				"The paths of %s are kept only on %s, and cannot be read there (%v).", record.Block, record.Via, err))
			continue
		}
		recalled[record.PrivateBackups] = backups
	}
	r.Journal.RestoreBackups(recalled)
}

func (r *Runner) recallUndo(b *playbook.Block, step state.Step) {
	if step.PrivateUndo == "" {
		return
	}
	undo, err := r.store.GetPrivate(r.Ctx, step.Via, step.PrivateUndo)
	if err == nil {
		r.State().RestoreUndo(step.PrivateUndo, undo)
		return
	}
	r.Program.Missing = append(r.Program.Missing, fmt.Sprintf(
		"The undo data of %s is kept only on %s, and cannot be read there (%v).", b.Address(), step.Via, err))
}

func (r *Runner) recallResult(b *playbook.Block, at state.Place, stored state.Result, mayDiffer bool) state.Result {
	var outputs schema.Outputs
	encoded, err := r.store.GetPrivate(r.Ctx, stored.Via, stored.Kept)
	if err == nil {
		err = json.Unmarshal(encoded, &outputs)
	}
	var recalled *state.Result
	if err == nil {
		recalled, err = r.Program.PrivateResult(b, stored.Outputs, outputs)
	} else if mayDiffer {
		recalled, err = r.readAgain(b, at)
	}
	if err == nil && recalled != nil {
		return *recalled
	}
	r.Program.Missing = append(r.Program.Missing, fmt.Sprintf(
		"What %s has read is kept only on %s, and cannot be read there (%v). To read it again, add --reload.",
		b.Address(), stored.Via, err))
	stored.Unknown = true
	stored.Hidden = true
	return stored
}

func (r *Runner) recallSensitive(b *playbook.Block, at state.Place, mayDiffer bool) error {
	fresh, err := r.readAgain(b, at)
	switch {
	case err != nil:
		return fmt.Errorf("this is sensitive, so it is not in the journal, and reading it again failed: %w", err)
	case fresh == nil:
		return nil
	case fresh.Fingerprint != r.State().Result(at).Fingerprint && !mayDiffer:
		return errors.New("this is sensitive, so it was read again, and it is no longer what the run has " +
			"worked with. " +
			"Put it back, or add --reload to go on with the new value")
	}
	r.State().Restore(at, *fresh)
	return nil
}

// readAgain shows data the backup of each file that the run has written since it first looked.
// It returns nil if the block no longer has that instance.
func (r *Runner) readAgain(b *playbook.Block, at state.Place) (*state.Result, error) {
	tasks, err := r.View.Instances(b, task.ScopeOf(b, at.Host))
	tasks = sets.Filter(tasks, func(t *task.Task) bool { return t.Place == at && !t.Skipped })
	if err != nil || len(tasks) == 0 {
		return nil, err
	}
	if err := r.Program.RequireKnown(tasks); err != nil {
		return nil, err
	}
	then := *r
	then.Overlay, err = r.filesAsFirstRead(tasks[0])
	if err != nil {
		return nil, err
	}
	return then.lookUpAndKeep(tasks[0])
}

func (r *Runner) filesAsFirstRead(t *task.Task) (*handle.Overlay, error) {
	backups := map[string]string{} // by path
	for _, record := range r.Journal.Records {
		if record.Type == state.EventResult && record.Place == t.Place {
			clear(backups)
		}
		for name, backup := range record.Backups {
			if _, earlier := backups[name]; !earlier && record.Via == t.Via && !record.Void {
				backups[name] = backup
			}
		}
	}
	overlay := r.Overlay.Clone()
	for _, name := range slices.Sorted(maps.Keys(backups)) {
		file, err := r.readBackup(t, backups[name])
		if err != nil {
			return nil, err
		}
		if file.Exists || backups[name] == "" { // without its backup, the write never began
			file.Path = name
			overlay.Put(t.Via, file)
		}
	}
	return overlay, nil
}

// readBackup returns no file for the empty name, which is the backup of a file that did not exist.
func (r *Runner) readBackup(t *task.Task, backup string) (kind.File, error) {
	if backup == "" {
		return kind.File{}, nil
	}
	reader := r.Reader(t)
	dir, err := reader.RunDir(r.Ctx)
	if err != nil {
		return kind.File{}, err
	}
	return reader.ReadFile(r.Ctx, path.Join(dir, backup))
}
