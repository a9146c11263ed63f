package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
)

// Unplanned is a change that is not the run's, has yet to take effect, and would take effect through a step.
// The engine refuses the step until the operator approves that change by its name.
type Unplanned struct {
	Kind    string // a word for the sort of change, such as "pending-change"
	Subject string // such as a path
	// Version tells this change of Subject from the next, so that an approval covers only this one. It must give no secret away.
	Version string
	Problem string // a sentence that names Subject
	Cure    string // a sentence on how to make the change go away
	// Forbidden says that going on is never right, so that no approval is offered.
	Forbidden bool
}

// Name is what approves the change on a host.
func (u Unplanned) Name(host string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{host, u.Subject, u.Version}))
	plain := func(text string) string { return notInName.ReplaceAllString(text, "_") }
	return fmt.Sprintf("%s:%s@%x", plain(host), plain(path.Base(u.Subject)), sum[:4])
}

var (
	notInName     = regexp.MustCompile(`[^\w.-]`)
	unplannedName = regexp.MustCompile(`^[\w.-]+:[\w.-]+@[0-9a-f]{8}$`)
)

// Reactor is a step kind that knows of files whose change restarts a program by itself, whichever step makes it.
// Its methods are called on the value that holds the kind's defaults, and must not change it.
type Reactor interface {
	ReactsTo(FileChange) bool
	// React says what that restart would bring in. The request is that of the step which makes the change.
	React(context.Context, Request, FileChange) ([]Unplanned, error)
}

// consents is what a session knows of the restarts that its operator has agreed to.
type consents struct {
	approvals map[string]Approved // those that a plan of this session has needed, by name
	listed    bystanders          // of the accepted plan
}

// Approved is an unplanned change that the operator has let a run bring in.
type Approved struct {
	Name    string `json:"name"`
	Host    string `json:"host"`
	Summary string `json:"summary"`
}

// approveUnplanned takes the names given to a command that has no other use for them.
func (s *session) approveUnplanned(names []string) error {
	for _, name := range names {
		if !unplannedName.MatchString(name) {
			return fmt.Errorf("cannot approve %q: this command approves only a pending change, by the name that its refusal gives", name)
		}
	}
	s.approved = names
	return nil
}

// admit refuses steps that would bring in, or take down, what the operator has not agreed to.
func (w *walk) admit(ctx context.Context, tasks []*task, direction Direction) error {
	if w.foretold != nil || w.mode == probe {
		return nil
	}
	found := make([][]Unplanned, len(tasks))
	err := inParallel(len(tasks), func(i int) (err error) {
		found[i], err = w.reactions(ctx, tasks[i], direction)
		return failed(tasks[i].Place, err)
	})
	var refusals *multierror.Error
	refusals = multierror.Append(refusals, err)
	for i, t := range tasks {
		for _, change := range slices.Concat(t.change.BringsIn, found[i]) {
			refusals = multierror.Append(refusals, failed(t.Place, w.judge(t.Via, change)))
		}
		refusals = multierror.Append(refusals, failed(t.Place, w.asListed(t, direction)))
	}
	if err := refusals.ErrorOrNil(); err != nil || w.mode != live {
		return w.noted(err)
	}
	return w.recordApprovals()
}

// reactions asks what the files of a task would set off.
func (w *walk) reactions(ctx context.Context, t *task, direction Direction) (all []Unplanned, err error) {
	for _, kind := range w.Kinds {
		reactor, ok := kind.Step.(Reactor)
		for _, file := range t.change.Files {
			if !ok || !reactor.ReactsTo(file) {
				continue
			}
			request := w.request(t, direction)
			request.Own = w.ownWork(t, direction, t.change.Files)
			ctx, cancel := w.limit(ctx, t)
			found, err := reactor.React(ctx, request, file)
			cancel()
			if err != nil {
				return nil, err
			}
			all = append(all, found...)
		}
	}
	return all, nil
}

// judge returns nil for a change that is approved, or that this plan has refused already.
func (w *walk) judge(host string, change Unplanned) error {
	name := change.Name(host)
	if !change.Forbidden && (slices.Contains(w.approved, name) || w.state.of(name).marked(approved, nil)) {
		if w.consents.approvals == nil {
			w.consents.approvals = map[string]Approved{}
		}
		w.consents.approvals[name] = Approved{name, host, w.secrets.redact(change.Problem)}
		return nil
	}
	refusal := change.Problem + "\n" + change.Cure
	if !change.Forbidden {
		refusal += " To let this run bring it in, add: --approve " + name
	}
	if w.mode == live {
		return &haltError{reason: refusal}
	}
	if w.plan.refused[name] {
		return nil
	}
	if w.plan.refused == nil {
		w.plan.refused = map[string]bool{}
	}
	w.plan.refused[name] = true
	return errors.New(refusal)
}

// bystanders holds the AlsoDisrupts of each step that a plan is sure of.
type bystanders map[Place][]string

func bystandersOf(items []Item) bystanders {
	all := bystanders{}
	for _, item := range items {
		if item.Outlook == WillChange && !item.Undo {
			all[item.Place] = item.AlsoDisrupts
		}
	}
	return all
}

// addTo completes the items of a saved plan, because format 1 has no AlsoDisrupts.
func (b bystanders) addTo(items []Item) []Item {
	items = slices.Clone(items)
	for i, item := range items {
		if item.Outlook == WillChange && !item.Undo {
			items[i].AlsoDisrupts = b[item.Place]
		}
	}
	return items
}

// asListed stops a run before a restart that would interrupt more than its plan said.
func (w *walk) asListed(t *task, direction Direction) error {
	listed, known := w.consents.listed[t.Place]
	unlisted := slices.DeleteFunc(slices.Clone(t.change.AlsoDisrupts), func(name string) bool { return slices.Contains(listed, name) })
	if w.mode != live || direction != Forward || !known || len(unlisted) == 0 {
		return nil
	}
	return &haltError{reason: "this would also interrupt " + strings.Join(unlisted, ", ") +
		", which the plan did not list. To see the plan as it is now, and go on with it: migrate resume"}
}

func (c *consents) list() []Approved {
	return slices.SortedFunc(maps.Values(c.approvals), func(a, b Approved) int { return cmp.Compare(a.Name, b.Name) })
}

// recordApprovals journals the approvals that are new. Each has its name in place of a block's address.
func (s *session) recordApprovals() error {
	var records []record
	for _, one := range s.consents.list() {
		if !s.state.of(one.Name).marked(approved, nil) {
			records = append(records, record{Type: EventApproval, Place: Place{Block: one.Name}, Operator: s.Operator, Message: one.Summary})
		}
	}
	return s.append(records...)
}
