// Package hcltext reads HCL as people save it, and words the problems found in it.
package hcltext

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agext/levenshtein"
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/encoding/unicode"
)

// File is a named piece of HCL.
type File struct {
	Name string `json:"name"`
	Text string `json:"text"`
}

// NewFile reads UTF-16 if a byte order mark says so, drops that mark, and turns
// CRLF or, if the file has only that, CR into LF,
// so that a heredoc means the same whichever editor saved it.
func NewFile(name string, content []byte) File {
	if bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff")) {
		// fails only without the mark
		content, _ = unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(content)
	}
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	if !bytes.ContainsRune(content, '\n') {
		content = bytes.ReplaceAll(content, []byte("\r"), []byte("\n"))
	}
	return File{Name: name, Text: strings.ReplaceAll(string(content), "\r\n", "\n")}
}

// Binary returns an error if the file is no text at all.
func (f File) Binary() hcl.Diagnostics {
	if !strings.ContainsRune(f.Text, 0) {
		return nil
	}
	return Error(hcl.Range{Filename: f.Name}, "Unsupported encoding",
		"The file is binary, or UTF-16 with no byte order mark. Save it as UTF-8.")
}

// Unicode is [File.Binary] for a form whose parser would garble another encoding, or not name it.
func (f File) Unicode() hcl.Diagnostics {
	if diags := f.Binary(); diags != nil || utf8.ValidString(f.Text) {
		return diags
	}
	at := hcl.Pos{
		Line: 1 + slices.IndexFunc(strings.Split(f.Text, "\n"), func(line string) bool {
			return !utf8.ValidString(line)
		}),
	}
	return NotUTF8(hcl.Range{Filename: f.Name, Start: at, End: at})
}

// NotUTF8 is the error for a line in another encoding.
func NotUTF8(at hcl.Range) hcl.Diagnostics {
	return Error(at, "Unsupported encoding", "This line is not UTF-8. Save the file as UTF-8.")
}

// ParsePlaybook is [File.Parse] with the tighter limit on the size of a playbook's files.
func (f File) ParsePlaybook() (*hclsyntax.Body, hcl.Diagnostics) {
	if len(f.Text) > largestPlaybook {
		return nil, Error(hcl.Range{Filename: f.Name}, "File too large", fmt.Sprintf("The limit is %d MiB. "+
			"Split it, or have file() read its data from another.", largestPlaybook>>20))
	}
	return f.Parse()
}

// Parse returns the file's body, which is nil if there are errors.
func (f File) Parse() (*hclsyntax.Body, hcl.Diagnostics) {
	if diags := f.Binary(); diags != nil {
		return nil, diags
	}
	if diags := f.Bounded(); diags != nil {
		return nil, diags
	}
	file, diags := hclsyntax.ParseConfig([]byte(f.Text+"\n"), f.Name, hcl.InitialPos)
	if diags.HasErrors() {
		return nil, diags
	}
	return file.Body.(*hclsyntax.Body), diags
}

var (
	blockHeader   = regexp.MustCompile(`(?m)^[ \t]*(playbook|locals|ssh|[a-z]+[ \t]+["\w][^=\n{]*)[ \t]*\{`)
	secretLiteral = regexp.MustCompile(`\bsensitive\(\s*"`)
)

// Line returns line n, counted from 1, for an error to quote. It is "" if there is none, or if it may
// hold a secret: it says so, or the file has no blocks and so is one of variables.
func (f File) Line(n int) string {
	for line := range strings.SplitSeq(f.Text, "\n") {
		n--
		if n == 0 && !secretLiteral.MatchString(line) && blockHeader.MatchString(f.Text) {
			return line
		} else if n <= 0 {
			break
		}
	}
	return ""
}

// Error is one problem at a place. The summary is short and fixed; the detail
// says in sentences what is wrong and how to mend it.
func Error(at hcl.Range, summary, detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Detail: detail, Subject: &at}}
}

// Suggest returns a sentence, with a leading space, that offers the candidate
// nearest to name, or lists the candidates if none is near and they are few.
func Suggest(name string, candidates []string) string {
	const listed = 12
	candidates = slices.Compact(slices.Sorted(slices.Values(candidates)))
	if near := Nearest(name, candidates); near != "" {
		return fmt.Sprintf(" Did you mean %q?", near)
	}
	if len(candidates) == 0 || len(candidates) > listed {
		return ""
	}
	return " Choose from: " + strings.Join(candidates, ", ") + "."
}

// Nearest returns the candidate that name is a likely slip for, or "".
func Nearest(name string, candidates []string) string {
	best, least := "", max(3, len(name)/3+1)
	for _, candidate := range candidates {
		if len(name) > utf8.UTFMax*2*len(candidate)+least { // it is far, and finding out how far could take long
			continue
		}
		if distance := levenshtein.Distance(name, candidate, nil); distance < least && distance < len(name) {
			best, least = candidate, distance
		}
	}
	return best
}
