package task

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Intents returns the records that must be journalled before the tasks' changes begin.
func (p *Program) Intents(tasks []*Task, direction kind.Direction) ([]state.Record, error) {
	return p.beginnings(state.EventIntent, tasks, direction)
}

// PendingRestarts returns the records that make the restarts of tasks pending.
func (p *Program) PendingRestarts(tasks []*Task, direction kind.Direction) ([]state.Record, error) {
	return p.beginnings(state.EventPendingRestart, tasks, direction)
}

func (p *Program) beginnings(ty state.EventType, tasks []*Task, direction kind.Direction) ([]state.Record, error) {
	var records []state.Record
	for _, t := range tasks {
		if t.Sensitive && t.secretInUndo() {
			return nil, problem.At(t.Place, errSecretInUndo)
		}
		result, err := p.stepResult(t, true)
		if err != nil {
			return nil, err
		}
		r := state.Record{
			Type:      ty,
			Place:     t.Place,
			Direction: direction,
			Via:       t.Via,
			Change:    new(t.Change),
			Result:    result,
			Sensitive: t.Sensitive,
		}
		if t.Decl.Parent != nil {
			r.Rolling = t.Decl.Parent.Address()
		}
		if files := t.Change.Files(); len(files) > 0 && direction == kind.Forward {
			r.Backups = map[string]string{}
			for _, file := range files {
				r.Backups[file.Old.Path] = file.Backup
			}
		}
		records = append(records, r)
	}
	return records, nil
}

var errSecretInUndo = errors.New("undoing this would need a secret in the journal. Keep secrets out of paths and names")

// secretInUndo reports whether a task's undo data has a secret argument that its other arguments do not give away.
func (t *Task) secretInUndo() bool {
	var sensitive, plain []string
	for _, value := range t.Arguments {
		for text, marks := range secret.Texts(value) {
			if marks.Has(playbook.Sensitive) {
				sensitive = append(sensitive, text)
			} else {
				plain = append(plain, text)
			}
		}
	}
	undo, known := string(t.Change.Undo), strings.Join(plain, "\n")
	return slices.ContainsFunc(sensitive, func(text string) bool {
		return len(text) >= secret.Unmistakable && strings.Contains(undo, text) && !strings.Contains(known, text)
	})
}

// Done returns the record that a task has no work left.
func (v View) Done(t *Task, direction kind.Direction) (state.Record, error) {
	step, begun := v.State.Step(t.Place)
	forward := direction == kind.Forward
	changed := step.Attempt.Toward(direction) != nil || (forward && begun && step.PendingRestart.Change == nil)
	void := forward && t.Change.Void && !t.Change.Irreversible && !step.Elsewhere
	result, err := v.stepResult(t, changed && !void)
	done := state.Record{Type: state.EventDone, Place: t.Place, Direction: direction, Result: result, Void: void}
	if !forward && begun {
		done.Leaves = cmp.Or(t.Change.Leaves, step.Prior.Leaves)
	}
	return done, err
}

func (p *Program) stepResult(t *Task, changed bool) (*state.Result, error) {
	if t.UnknownOutputs {
		return &state.Result{Unknown: true}, nil
	}
	r, err := p.ResultOf(t)
	if err != nil {
		return nil, problem.At(t.Place, err)
	}
	r.Changed = changed
	return r, nil
}
