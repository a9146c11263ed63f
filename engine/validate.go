package engine

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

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
