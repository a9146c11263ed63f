package engine

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/migrate/migrate/engine/internal/console"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
)

// Validate returns every problem that can be found without contacting a host, warnings included. The inventory and the
// variables are optional: what is not given is taken as unknown. The error is for a playbook that cannot be read.
func (e *Engine) Validate(in Input) (Problems, error) {
	if in.Inventory == "" && len(in.Groups) > 0 {
		return nil, errors.New("--group maps the groups of an inventory, so name one with -i")
	}
	loader, err := e.newLoader(nil)
	if err != nil {
		return nil, err
	}
	if err := loader.Find(in.Playbook); err != nil {
		return nil, err
	}
	return loader.Reporter.Problems(loader.Validate(in.Inventory, in.Groups, in.Variables)), nil
}

// Format lays out a file of HCL in the standard way. It keeps CRLF line endings, and returns content itself if that
// differs only in its encoding.
func Format(name string, content []byte) ([]byte, error) {
	file := hcltext.NewFile(name, content)
	if _, diags := file.Parse(); diags.HasErrors() {
		reporter := problem.Reporter{Secrets: new(secret.Set), File: func(string) hcltext.File { return file }}
		return nil, reporter.Error(diags)
	}
	text := strings.TrimSuffix(file.Text, "\n") + "\n"
	formatted := hclwrite.Format([]byte(text))
	switch {
	case string(formatted) == text:
		return content, nil
	case bytes.Contains(content, []byte("\r\n")):
		return bytes.ReplaceAll(formatted, []byte("\n"), []byte("\r\n")), nil
	}
	return formatted, nil
}

// Console evaluates expressions as a playbook would. It is not safe for concurrent use, and must be closed.
type Console struct {
	// Warnings are the mistakes in the playbook that leave the rest of it usable.
	Warnings Problems

	session   *session
	evaluator *console.Console
}

// Console loads a playbook, which may be left out, and contacts no host yet. host is the name of the one that
// expressions see as host, or empty.
func (e *Engine) Console(in Input, host string) (*Console, error) {
	s, err := e.newSession(nil)
	if err != nil {
		return nil, err
	}
	c, err := s.openConsole(in, host)
	if err != nil {
		s.close()
	}
	return c, err
}

func (s *session) openConsole(in Input, host string) (*Console, error) {
	s.store.Lose(in.Lost)
	s.loader.Lost = in.Lost
	draft, err := s.loader.LoadDraft(in.Playbook, in.Inventory, in.Groups, in.Variables)
	if err != nil {
		return nil, err
	}
	if err := requireKnown(s.loader.Setup.Inventory, "--lost", in.Lost); err != nil {
		return nil, err
	}
	if err := requireKnown(s.loader.Setup.Inventory, "--host", []string{host}); host != "" && err != nil {
		return nil, err
	}
	s.connect()
	c := &Console{Warnings: s.problems(draft.Mistakes), session: s, evaluator: console.New(s.env(), draft, host)}
	for i := range c.Warnings {
		c.Warnings[i].Warning = true
	}
	return c, nil
}

// Evaluate returns the value of an expression as HCL, less its secrets. Errors count its lines from firstLine.
// It reads the data that the value depends on, once. It changes nothing, takes no lock and stores nothing.
func (c *Console) Evaluate(ctx context.Context, expression string, firstLine int) (string, error) {
	return c.evaluator.Evaluate(ctx, expression, firstLine)
}

// Close ends the connections.
func (c *Console) Close() {
	c.session.close()
}

// Unfinished reports whether an expression goes on in the next line.
func Unfinished(expression string) bool {
	return hcltext.Unfinished(expression)
}

// IsBlank reports whether a text holds only spaces and comments.
func IsBlank(text string) bool {
	return hcltext.IsBlank(text)
}
