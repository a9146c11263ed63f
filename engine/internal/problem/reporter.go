package problem

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Reporter turns errors into problems that may leave the engine.
type Reporter struct {
	Secrets *secret.Set
	// Block returns the block with an address, or nil.
	Block func(address string) *playbook.Block
	// File returns a file whose lines may be quoted. It is empty if there is none.
	File func(name string) hcltext.File
}

// Error is Problems as an error, which is nil if there are none.
func (r Reporter) Error(errs ...error) error {
	if all := r.Problems(errs...); len(all) > 0 {
		return all
	}
	return nil
}

// Problems lists what is in errs, with places and without secrets or repeats.
func (r Reporter) Problems(errs ...error) state.Problems {
	var all state.Problems
	for _, err := range errs {
		for _, found := range r.flatten(err) {
			p := r.Secrets.Problem(found.Problem, found.conflict)
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	}
	return all
}

// rawProblem has yet to have its secrets removed.
type rawProblem struct {
	state.Problem
	conflict *kind.ConflictError
}

func (r Reporter) flatten(err error) []rawProblem {
	var all []rawProblem
	switch err := err.(type) { //nolint:errorlint // a wrapped error is one message, and must stay whole
	case nil:
	case state.Problems:
		for _, p := range err {
			all = append(all, rawProblem{Problem: p})
		}
	case *multierror.Error:
		for _, one := range err.Errors {
			all = append(all, r.flatten(one)...)
		}
	case hcl.Diagnostics:
		all = r.diagnostics(err)
	case *placedError:
		all = r.flatten(err.err)
		for i, found := range all {
			all[i].Problem = r.place(found.Problem, err.place)
		}
	default:
		all = append(all, r.single(err))
	}
	return all
}

func (r Reporter) single(err error) rawProblem {
	found := rawProblem{Problem: state.Problem{Summary: err.Error()}}
	found.conflict, _ = errors.AsType[*kind.ConflictError](err)
	exit, exited := errors.AsType[*kind.ExitError](err)
	if exited && strings.TrimSpace(exit.Stderr) == "" && r.Secrets.WorthHiding(exit.Stdout) {
		silent := &kind.ExitError{Code: exit.Code}
		found.Output = strings.TrimPrefix(exit.Error(), silent.Error())
	}
	return found
}

func (r Reporter) diagnostics(diags hcl.Diagnostics) []rawProblem {
	var all []rawProblem
	for _, diag := range diags {
		p := state.Problem{Summary: diag.Summary, Detail: diag.Detail, Warning: diag.Severity == hcl.DiagWarning}
		all = append(all, rawProblem{Problem: r.locate(p, diag.Subject)})
	}
	slices.SortStableFunc(all, func(a, b rawProblem) int {
		return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
	})
	return all
}

// place gives a problem a place and its block's position, unless it has its own.
func (r Reporter) place(p state.Problem, at state.Place) state.Problem {
	if p.Place == (state.Place{}) {
		p.Place = at
	}
	if b := r.Block(p.Block); b != nil && p.File == "" {
		return r.locate(p, &b.Range)
	}
	return p
}

func (r Reporter) locate(p state.Problem, at *hcl.Range) state.Problem {
	if at == nil {
		return p
	}
	p.Position = state.PositionOf(*at)
	p.Source = r.File(p.File).Line(p.Line)
	return p
}
