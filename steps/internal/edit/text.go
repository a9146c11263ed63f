package edit

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

const (
	bom         = "\uFEFF"
	largestFile = 8 << 20
)

// decode returns a file's text with LF line endings and no BOM.
func decode(src []byte) (string, error) {
	if len(src) > largestFile {
		return "", fmt.Errorf("the file is larger than the limit of %d MiB for an edit: check the path, "+
			"or use a command step", largestFile>>20)
	}
	if bytes.HasPrefix(src, []byte("\xff\xfe")) || bytes.HasPrefix(src, []byte("\xfe\xff")) {
		return "", errors.New("the file is UTF-16: convert it to UTF-8 first")
	}
	text := strings.ReplaceAll(strings.TrimPrefix(string(src), bom), "\r\n", "\n")
	if i := strings.IndexByte(text, 0); i >= 0 {
		return "", errorAt(text, i,
			"a NUL byte suggests that the file is binary or UTF-16: check the path, or convert it to UTF-8")
	}
	if i := strings.IndexByte(text, '\r'); i >= 0 {
		return "", errorAt(text, i, "readers disagree about a carriage return on its own: remove it")
	}
	if i := strings.IndexFunc(text, isFrozen); i >= 0 {
		return "", errorAt(text, i, "the private-use characters from U+10FF00 are not supported: remove them")
	}
	return text, nil
}

// settle repeats a change until it changes nothing. Only one that removes
// duplicates may need more than one round.
func settle(src []byte, change func(text string) (string, error)) ([]byte, error) {
	for round := 0; ; round++ {
		text, err := decode(src)
		if err != nil {
			return nil, err
		}
		edited, err := change(text)
		switch {
		case err != nil:
			return nil, err
		case edited == text:
			return src, nil
		case round > 0 && len(edited) >= len(text):
			return nil, errUnsafe
		}
		src = encode(src, text, edited)
	}
}

// encode carries the difference between text, which is src decoded, and edited
// over to src. New lines end as the line before them does.
func encode(src []byte, text, edited string) []byte {
	head := 0
	tail := 0
	limit := min(len(text), len(edited))
	for head < limit && text[head] == edited[head] {
		head++
	}
	for head+tail < limit && text[len(text)-1-tail] == edited[len(edited)-1-tail] {
		tail++
	}
	if strings.Contains(text[head:len(text)-tail], "\n") && strings.Contains(edited[head:len(edited)-tail], "\n") {
		head = lineStart(text, head) // so that withEndings sees whole lines
		tail = len(text) - lineEnd(text, len(text)-tail)
	}
	raw := string(src)
	advance := func(at, n int) int {
		for ; n > 0; n, at = n-1, at+1 {
			if raw[at] == '\r' {
				at++
			}
		}
		return at
	}
	start := advance(len(raw)-len(strings.TrimPrefix(raw, bom)), head)
	end := advance(start, len(text)-head-tail)
	ending := "\n"
	if strings.HasSuffix(raw[:max(lineStart(raw, start), lineEnd(raw, 0))], "\r\n") {
		ending = "\r\n"
	}
	middle := withEndings(edited[head:len(edited)-tail], raw[start:end], ending)
	return []byte(splice(raw, start, end, middle))
}

// withEndings gives each line of text the ending that it has in old, or else the usual one. A file may mix the two
// sorts, and lines between two splices must stay as they were.
func withEndings(text, old, usual string) string {
	endings := map[string][]string{}
	for line := range strings.Lines(old) {
		if content := strings.TrimRight(line, "\r\n"); content != line {
			endings[content] = append(endings[content], line[len(content):])
		}
	}
	var out strings.Builder
	for line := range strings.Lines(text) {
		content, ended := strings.CutSuffix(line, "\n")
		out.WriteString(content)
		if known := endings[content]; ended && len(known) > 0 {
			out.WriteString(known[0])
			endings[content] = known[1:]
		} else if ended {
			out.WriteString(usual)
		}
	}
	return out.String()
}

// errBehindMark is for a file whose reader takes a byte order mark for a part of the first line, or may.
var errBehindMark = errors.New("line 1: the file starts with a byte order mark, which hides this line from a shell, " +
	"systemd and most other " +
	"readers: save the file without the mark, or put a blank line first")

func hasMark(src []byte) bool { return bytes.HasPrefix(src, []byte(bom)) }

// behindMark reports whether an offset in the text of src is on a line that starts with a byte order mark.
func behindMark(src []byte, text string, at int) bool {
	return hasMark(src) && lineStart(text, at) == 0
}

// sparingMarkedLine refuses an edit that changes what comes behind a byte order mark.
func sparingMarkedLine(src, edited []byte) ([]byte, error) {
	first := func(file []byte) []byte {
		line, _, _ := bytes.Cut(file, []byte("\n"))
		return bytes.TrimSuffix(line, []byte("\r"))
	}
	if hasMark(src) && !bytes.Equal(first(src), first(edited)) {
		return nil, errBehindMark
	}
	return edited, nil
}

// writable refuses new text that no reader would hand on unchanged.
func writable(text string) error {
	if strings.ContainsFunc(text, func(r rune) bool {
		return r < ' ' && r != '\n' && r != '\t' || r == 0x7f || isFrozen(r)
	}) {
		return errors.New("the value has a control or reserved character, which cannot be written here: remove it")
	}
	return nil
}

func splice(text string, start, end int, with string) string {
	return text[:start] + with + text[end:]
}

// insertLines puts lines at the start of a line, or at the end of text.
func insertLines(text string, at int, lines string) string {
	if at > 0 && text[at-1] != '\n' {
		lines = "\n" + lines
	}
	return splice(text, at, at, lines+"\n")
}

// aboveComments returns the start of the comment lines directly above the line at an offset, which belong to it. Those
// that open the file are about the whole of it.
func aboveComments(text string, at int, marks string) int {
	at = lineStart(text, at)
	for top := at; top > 0; top = lineStart(text, top-1) {
		above := strings.TrimLeft(text[lineStart(text, top-1):top], " \t")
		if strings.IndexByte(marks, above[0]) < 0 {
			return top
		}
	}
	return at
}

// insertParagraph is insertLines with a blank line above, unless there is one.
func insertParagraph(text string, at int, lines string) string {
	if at > 0 && strings.TrimSpace(text[lineStart(text, at-1):at]) != "" {
		lines = "\n" + lines
	}
	return insertLines(text, at, lines)
}

// deleteLines removes the whole lines that a span touches.
func deleteLines(text string, start, end int) string {
	return splice(text, lineStart(text, start), lineEnd(text, end), "")
}

func lineStart(text string, at int) int { return strings.LastIndexByte(text[:at], '\n') + 1 }

// lineEnd returns where the next line starts.
func lineEnd(text string, at int) int {
	if i := strings.IndexByte(text[at:], '\n'); i >= 0 {
		return at + i + 1
	}
	return len(text)
}

// indentation returns the space at the start of a line.
func indentation(text string, at int) string {
	line := text[lineStart(text, at):]
	return line[:len(line)-len(strings.TrimLeft(line, " \t"))]
}

// opensLine reports whether only space comes before at on its line.
func opensLine(text string, at int) bool {
	return at <= lineStart(text, at)+len(indentation(text, at))
}

func lineNumber(text string, at int) int { return 1 + strings.Count(text[:at], "\n") }

func errorAt(text string, at int, message string) error {
	return fmt.Errorf("line %d: %s", lineNumber(text, at), message)
}
