package engine

import (
	"bytes"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Format lays out a file of HCL in the standard way. It keeps CRLF line endings,
// and returns content itself if that differs only in its encoding.
func Format(name string, content []byte) ([]byte, error) {
	file := hcltext.NewFile(name, content)
	if _, diags := file.Parse(); diags.HasErrors() {
		return nil, (&session{shownFiles: []hcltext.File{file}}).publish(diags)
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
