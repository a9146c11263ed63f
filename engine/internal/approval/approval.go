// Package approval knows what the operator has agreed to, and tells whether a change is that.
package approval

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// Ledger is what one session knows of its operator's consent. It is used between steps.
type Ledger struct {
	// Given is the names on the command line: of questions, of unplanned changes, or "all".
	Given []string
	// Listed holds the other services that each restart of the accepted plan interrupts.
	Listed map[state.Place][]string

	needed map[string]plan.Approved
}

var (
	notInName     = regexp.MustCompile(`[^\w.-]`)
	unplannedName = regexp.MustCompile(`^[\w.-]+:[\w.-]+@[0-9a-f]{8}$`)
)

// Name is what approves an unplanned change on a host.
func Name(host string, change kind.Unplanned) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", []string{host, change.Subject, change.Version}))
	plain := func(text string) string { return notInName.ReplaceAllString(text, "_") }
	return fmt.Sprintf("%s:%s@%x", plain(host), plain(path.Base(change.Subject)), sum[:4])
}

// IsName reports whether a text has the form of a [Name].
func IsName(text string) bool {
	return unplannedName.MatchString(text)
}

// Answers reports whether a question was answered beforehand.
func (l *Ledger) Answers(question state.Question) bool {
	return slices.Contains(l.Given, "all") || slices.Contains(l.Given, question.Name)
}

// Refusal says why an unplanned change may not be brought in. It is empty if this session or an earlier one of the run
// has approved the change.
func (l *Ledger) Refusal(st *state.State, host string, change kind.Unplanned) string {
	name := Name(host, change)
	refusal := change.Problem + "\n" + change.Cure
	if change.Forbidden {
		return refusal
	}
	if !slices.Contains(l.Given, name) && !st.Of(name).Has(state.Approved) {
		return refusal + " To let this run bring it in, add: --approve " + name
	}
	if l.needed == nil {
		l.needed = map[string]plan.Approved{}
	}
	l.needed[name] = plan.Approved{Name: name, Host: host, Summary: change.Problem}
	return ""
}

// Needed lists the approvals that this session has relied on, by name.
func (l *Ledger) Needed() []plan.Approved {
	return slices.SortedFunc(maps.Values(l.needed), func(a, b plan.Approved) int { return cmp.Compare(a.Name, b.Name) })
}

// Unrecorded returns a record for each of those that the journal lacks. It has the name in place of an address.
func (l *Ledger) Unrecorded(st *state.State, operator string) []state.Record {
	var records []state.Record
	for _, approved := range l.Needed() {
		if st.Of(approved.Name).Has(state.Approved) {
			continue
		}
		records = append(records, state.Record{
			Type:     state.EventApproval,
			Place:    state.Place{Block: approved.Name},
			Operator: operator,
			Message:  approved.Summary,
		})
	}
	return records
}

// Unlisted returns the services that a restart would interrupt, and that the accepted plan did not list.
func (l *Ledger) Unlisted(t *task.Task) []string {
	listed, known := l.Listed[t.Place]
	if !known {
		return nil
	}
	return sets.Filter(t.Change.AlsoDisrupts, func(name string) bool { return !slices.Contains(listed, name) })
}
