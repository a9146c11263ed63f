package secret

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
	"github.com/migrate/migrate/internal/shell"
)

// Record is the exit to the journal, and so to its copies, statuses and reports.
func (s *Set) Record(r state.Record) state.Record {
	r.Message = s.redact(r.Message)
	r.Leaves = s.redact(r.Leaves)
	r.Reason = s.redact(r.Reason)
	if r.Change != nil {
		r.Change = new(s.Change(*r.Change, r.Sensitive))
	}
	if r.Observation != nil {
		seen := *r.Observation
		seen.Stamps = s.stamps(seen.Stamps)
		r.Observation = &seen
	}
	if r.Approved != nil {
		r.Approved = &state.ApprovedChanges{Saved: r.Approved.Saved, Steps: slices.Clone(r.Approved.Steps)}
		for i, change := range r.Approved.Steps {
			r.Approved.Steps[i].Stamps = s.stamps(change.Stamps)
		}
	}
	if r.Ending != nil {
		r.Ending = new(s.ending(*r.Ending))
	}
	return r
}

// stamps leaves out the files whose paths hold a secret.
func (s *Set) stamps(byPath map[string]string) map[string]string {
	byPath = maps.Clone(byPath)
	maps.DeleteFunc(byPath, func(path, _ string) bool { return s.redact(path) != path })
	return byPath
}

// ending takes problems that have been through [Set.Problem].
func (s *Set) ending(end state.Ending) state.Ending {
	end.Outputs = s.outputs(end.Outputs)
	if end.Question != nil {
		end.Question = new(s.Question(*end.Question))
	}
	end.Problems = slices.Clone(end.Problems)
	for i, p := range end.Problems {
		end.Problems[i].Summary = strings.Replace(p.Summary, p.Output, "", 1)
	}
	return end
}

// Event is the exit to a run's observer.
func (s *Set) Event(event state.Event) state.Event {
	if event.Type == state.EventCommand {
		event.Message = s.mask(event.Message)
	} else {
		event.Message = s.redact(event.Message)
	}
	return event
}

// Question is the exit to the operator who is asked.
func (s *Set) Question(question state.Question) state.Question {
	question.Text = s.redact(question.Text)
	return question
}

// Problem is the exit for errors. If it is a conflict, that gives it a diff.
func (s *Set) Problem(p state.Problem, conflict *kind.ConflictError) state.Problem {
	const longestSource = 500
	p.Summary = s.redact(p.Summary)
	p.Detail = s.redact(p.Detail)
	p.Output = s.redact(p.Output)
	p.Source = s.redact(p.Source)
	if len(p.Source) > longestSource { // only now, because half a secret would not be recognised
		p.Source = strings.ToValidUTF8(p.Source[:longestSource], "") + "…"
	}
	if conflict != nil {
		p.Diff = s.textDiff(kind.Difference{
			Before:  &conflict.Now,
			After:   &conflict.Restored,
			Private: conflict.Private,
		})
	}
	return p
}

// Plan is the exit for plans, shown or saved. It cleans them in place, once planning has learned every secret.
func (s *Set) Plan(draft *plan.Draft) {
	p := draft.Plan
	p.Facts = s.redact(p.Facts)
	p.Outage = s.redact(p.Outage)
	p.Variables = s.outputs(p.Variables)
	p.Outputs = s.outputs(p.Outputs)
	for _, items := range [][]plan.Item{p.Items, p.Rollback} {
		for i := range items {
			s.item(&items[i])
		}
	}
	for i, left := range p.LeftBehind {
		p.LeftBehind[i].Summary = s.redact(left.Summary)
	}
	for i, approved := range p.Approved {
		p.Approved[i].Summary = s.redact(approved.Summary)
	}
	for _, commands := range [][]plan.ReadOnlyCommand{p.Commands, p.LaterCommands} {
		for i := range commands {
			commands[i].Command = s.redact(commands[i].Command)
		}
	}
	p.Commands = slices.Compact(p.Commands)
	for i, seen := range draft.ReadSet {
		draft.ReadSet[i] = seen.Renamed(s.redact)
	}
}

func (s *Set) item(item *plan.Item) {
	change := kind.Change{Summary: item.Summary, Diff: item.Diff, Warnings: item.Warnings, Work: item.Raw.Work}
	change = s.Change(change, item.Raw.Sensitive)
	item.Summary = change.Summary
	item.Diff = change.Diff
	item.Warnings = change.Warnings
	item.Raw = plan.Raw{}
}

func (s *Set) outputs(outputs []state.Output) []state.Output {
	outputs = slices.Clone(outputs)
	for i, output := range outputs {
		if output.Value != Hidden {
			outputs[i].Value = s.redact(output.Value)
		}
	}
	return outputs
}

// Change returns a change as it may be shown and stored.
// If the step's arguments are sensitive, what they replace is taken to be so too.
func (s *Set) Change(c kind.Change, sensitive bool) kind.Change {
	files := c.Files()
	c.Work = nil
	c.Summary = s.redact(c.Summary)
	c.Reversal = s.redact(c.Reversal)
	c.Leaves = s.redact(c.Leaves)
	if c.Saves != nil {
		c.Saves = &kind.Snapshot{Path: s.redact(c.Saves.Path), Restore: s.redact(c.Saves.Restore)}
	}
	c.Warnings = slices.Clone(c.Warnings)
	for i, warning := range c.Warnings {
		c.Warnings[i] = s.redact(warning)
	}
	c.Diff = slices.Clone(c.Diff)
	for i, d := range c.Diff {
		d.Private = d.Private || s.removesSecret(files, d.Subject)
		c.Diff[i] = s.difference(d, sensitive)
	}
	return c
}

// HostVars is the exit for a host's vars, as an inventory is shown. With all set, what could be a secret is hidden.
func (s *Set) HostVars(vars cty.Value, all bool) cty.Value {
	shown, _ := cty.Transform(vars, func(path cty.Path, part cty.Value) (cty.Value, error) { // which never fails
		switch {
		case guessPart(path, part) != nil || (all && CouldBe(part)):
			return cty.StringVal(Hidden), nil
		case part.Type() == cty.String && !part.IsNull():
			return cty.StringVal(s.mask(part.AsString())), nil
		}
		return part, nil
	})
	return shown
}

// Evaluated is the exit for a text in a value that the console shows, which may be that of a file.
// The text stands under the name key, if that is not empty.
func (s *Set) Evaluated(key, text string) string {
	if namesSecret(cty.GetAttrStep{Name: key}) && text != "" && !IsHarmless(text) {
		return Hidden
	}
	return s.mask(text)
}

// LoginOption is the exit for an option of ssh, as an inventory is shown.
func (s *Set) LoginOption(option string) string {
	return s.mask(option)
}

// LoginOutcome is the exit for what came of trying a login.
func (s *Set) LoginOutcome(text string) string {
	return s.redact(text)
}

// Traced is a command as [Set.Event] must be given it. Each value is cleaned before it is quoted, which would change
// its spelling. The command's input is left out, because that may be a key.
func (s *Set) Traced(command kind.Command) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(command.Env)) {
		text.WriteString(name + "=" + shell.Quote(s.redact(command.Env[name])) + " ")
	}
	return text.String() + strings.TrimSpace(cmp.Or(command.Authored, command.Script))
}
