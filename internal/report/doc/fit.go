package doc

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// MarkdownLimit is the most that a comment on GitHub may hold. It is counted
// here in bytes, which are never fewer than characters.
const MarkdownLimit = 65536

const (
	unlimited  = math.MaxInt
	noticeRoom = 1024
)

// allowance is how much is written of each diff or script (bytes), each list or table (rows) and each line
// (characters).
type allowance struct {
	excerpt, rows, line int
	noPictures          bool
	noFolds             bool
}

// allowances are tried in turn. Diffs go before anything else does.
var allowances = []allowance{
	{unlimited, unlimited, unlimited, false, true},
	{32768, unlimited, unlimited, false, true},
	{8192, unlimited, unlimited, false, true},
	{2048, unlimited, unlimited, false, true},
	{512, unlimited, unlimited, false, true},
	{0, unlimited, unlimited, false, true},
	{0, unlimited, 2000, false, true},
	{0, 200, 2000, false, true},
	{0, 50, 1000, false, true},
	{0, 20, 400, true, true},
	{0, 8, 200, true, true},
	{0, 3, 100, true, true},
}

// cuts counts what was shortened or left out.
type cuts struct{ excerpts, rows, lines, pictures, blocks int }

// Markdown returns the document in at most [MarkdownLimit] bytes. If that is not
// all of it, a notice after the summary says what was cut.
func (d Document) Markdown() string {
	for _, noFolds := range []bool{false, true} {
		allowed := allowances[0]
		allowed.noFolds = noFolds
		if whole, _ := render(slices.Concat(d.Summary, d.Body), allowed, cuts{}); size(whole) <= MarkdownLimit {
			return strings.Join(whole, "\n")
		}
	}
	room := MarkdownLimit - noticeRoom
	summary, cut := fit(d.Summary, room, cuts{})
	body, cut := fit(d.Body, room-size(summary), cut)
	return strings.Join(slices.Concat(summary, []string{cut.notice(d.Whole)}, body), "\n")
}

func fit(blocks []Block, room int, before cuts) (parts []string, cut cuts) {
	for _, allowed := range allowances {
		parts, cut = render(blocks, allowed, before)
		if size(parts) <= room {
			return parts, cut
		}
	}
	for excess := size(parts) - room; excess > 0; cut.blocks++ {
		last := len(parts) - 1
		excess -= size(parts[last:])
		parts = parts[:last]
	}
	return parts, cut
}

func render(blocks []Block, allowed allowance, cut cuts) ([]string, cuts) {
	var parts []string
	for _, block := range blocks {
		w := markdownWriter{allowed: allowed, cut: cut}
		block.markdown(&w)
		if w.Len() > 0 {
			parts = append(parts, w.String())
		}
		cut = w.cut
	}
	return parts, cut
}

func size(parts []string) (n int) {
	for _, part := range parts {
		n += len(part) + 1
	}
	return n
}

func (c cuts) notice(whole Line) string {
	var what []string
	note := func(n int, format, noun string) {
		if n > 0 {
			what = append(what, fmt.Sprintf(format, Count(n, noun)))
		}
	}
	note(c.excerpts, "all or part of %s of diffs and listings", "block")
	note(c.rows, "%s of lists and tables", "row")
	note(c.lines, "the end of %s", "long line")
	note(c.pictures, "%s", "picture")
	note(c.blocks, "the last %s", "part")
	w := markdownWriter{allowed: allowance{line: 100}}
	return "> [!WARNING]\n> **This is not the whole document.** Cut to fit a comment: " + strings.Join(what, "; ") +
		". " + w.inline(whole) + "\n"
}

// shorten returns the rows that are allowed, and what to write in place of any others.
func shorten[T any](w *markdownWriter, rows []T) (kept []T, rest string) {
	missing := len(rows) - w.allowed.rows
	if missing <= 0 {
		return rows, ""
	}
	w.cut.rows += missing
	return rows[:w.allowed.rows], fmt.Sprintf("… %d more cut", missing)
}

func (w *markdownWriter) clip(l Line) Line {
	room := w.allowed.line
	for i, s := range l {
		runes := []rune(s.text)
		if len(runes) > room {
			w.cut.lines++
			return l[:i].Add(Line{{string(runes[:room]), s.code}}).Words(" … (cut)")
		}
		room -= len(runes)
	}
	return l
}
