package engine

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-multierror"
	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Problem is a mistake in a file, or a failure at run time.
type Problem struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	Diff    string `json:"diff,omitempty"`    // of a conflict, in unified form
	Warning bool   `json:"warning,omitempty"` // it stops nothing
	Place
	Position
	Source string `json:"source,omitempty"` // the text of the line, if it can be shown

	output string // the end of Summary, if that is what a command has printed other than as an error
}

// Position is a place in a file. Line and Column count from 1, and are 0 if unknown.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func position(at hcl.Range) Position {
	return Position{File: at.Filename, Line: at.Start.Line, Column: at.Start.Column}
}

// Problems is the error that an Engine returns for whatever has a place.
type Problems []Problem

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps {
		parts := []string{p.File, p.Block, p.Host, p.Summary, p.Detail}
		if p.Line > 0 {
			parts[0] = fmt.Sprintf("%s:%d", p.File, p.Line)
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
	}
	return strings.Join(lines, "\n")
}

// stored returns the problems as a journal may have them. What a command has printed may be private, so only its operator sees that.
func (ps Problems) stored() Problems {
	ps = slices.Clone(ps)
	for i, p := range ps {
		ps[i].Summary = strings.Replace(p.Summary, p.output, "", 1)
	}
	return ps
}

// failure is an error at a place in a run.
type failure struct {
	at  Place
	err error
}

func failed(at Place, err error) error {
	if err == nil {
		return nil
	}
	return &failure{at, err}
}

func (f *failure) Error() string { return f.err.Error() }
func (f *failure) Unwrap() error { return f.err }

// ConflictError says that someone else has changed what a step would undo.
type ConflictError struct {
	Subject string
	// Now is the subject's text, and Restored is what undoing it by force would leave.
	Now, Restored string
	Private       bool // see Difference
}

func (e *ConflictError) Error() string {
	return e.Subject + " has been changed by someone else since this run changed it. Put that right by hand, or overwrite it with: migrate rollback --force"
}

// publish turns errors into one that may leave the engine.
func (s *session) publish(errs ...error) error {
	if all := s.report(errs...); len(all) > 0 {
		return all
	}
	return nil
}

// report lists what is in errs, with places and without secrets or repeats.
func (s *session) report(errs ...error) (all Problems) {
	const longestSource = 500
	for _, err := range errs {
		for _, p := range s.flatten(err) {
			p.Summary, p.Detail, p.Source = s.secrets.redact(p.Summary), s.secrets.redact(p.Detail), s.secrets.redact(p.Source)
			if len(p.Source) > longestSource { // only now, because half a secret would not be recognised
				p.Source = strings.ToValidUTF8(p.Source[:longestSource], "") + "…"
			}
			if !slices.Contains(all, p) {
				all = append(all, p)
			}
		}
	}
	return all
}

func (s *session) flatten(err error) (all Problems) {
	switch err := err.(type) { //nolint:errorlint // a wrapped error is one message, and must stay whole
	case nil:
		return nil
	case Problems:
		return err
	case *multierror.Error:
		for _, one := range err.Errors {
			all = append(all, s.flatten(one)...)
		}
		return all
	case hcl.Diagnostics:
		for _, diag := range err {
			all = append(all, s.locate(Problem{Summary: diag.Summary, Detail: diag.Detail, Warning: diag.Severity == hcl.DiagWarning}, diag.Subject))
		}
		slices.SortStableFunc(all, func(a, b Problem) int {
			return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line, a.Column-b.Column)
		})
		return all
	case *failure:
		all = s.flatten(err.err)
		for i, p := range all {
			if p.Place == (Place{}) {
				p.Place = err.at
			}
			if b := s.blocks[p.Block]; b != nil && p.File == "" {
				p = s.locate(p, &b.Range)
			}
			all[i] = p
		}
		return all
	}
	p := Problem{Summary: err.Error()}
	if exit, ok := errors.AsType[*ExitError](err); ok && strings.TrimSpace(exit.Stderr) == "" && s.secrets.worthHiding(exit.Stdout) {
		p.output = s.secrets.redact(strings.TrimPrefix(exit.Error(), (&ExitError{Code: exit.Code}).Error()))
	}
	if conflict, ok := errors.AsType[*ConflictError](err); ok {
		p.Diff = s.secrets.diffOf(Difference{Before: &conflict.Now, After: &conflict.Restored, Private: conflict.Private})
	}
	return Problems{p}
}

func (s *session) locate(p Problem, at *hcl.Range) Problem {
	if at == nil {
		return p
	}
	p.Position = position(*at)
	p.Source = s.file(p.File).Line(p.Line)
	return p
}

// file returns one of the playbook's files, or another that may be quoted. It is empty if there is none.
func (s *session) file(name string) hcltext.File {
	files := slices.Clone(s.shownFiles)
	for _, source := range s.setup.Sources {
		files = append(files, source.Files...)
	}
	if i := slices.IndexFunc(files, func(file hcltext.File) bool { return file.Name == name }); i >= 0 {
		return files[i]
	}
	return hcltext.File{}
}
