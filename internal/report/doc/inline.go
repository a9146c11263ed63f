package doc

import (
	"regexp"
	"strings"
)

// Escaping is not enough for GitHub, which finds mentions, links, references and
// emoji after it has parsed the Markdown. It leaves code alone, so each word of
// prose that is not plainly a word or a number is written as code.
var (
	plainWord = regexp.MustCompile(`^([\pL\pM\pN]+(['’-]\pL+)*|\d+(\.\d+)*\pL*|…|)$`)
	numbered  = regexp.MustCompile(`^(\d+)([.)])`)
)

const openers, closers = `("'`, `)"',.:;?!`

func (w *markdownWriter) inline(l Line) string { return w.spans(l, codeSpan) }

// cell keeps pipes out of code spans, where parsers disagree on how to escape them.
func (w *markdownWriter) cell(l Line) string {
	return w.spans(l, func(code string) string {
		parts := strings.Split(code, "|")
		for i, part := range parts {
			parts[i] = codeSpan(part)
		}
		return strings.Join(parts, "&#124;")
	})
}

func (w *markdownWriter) strong(text string) string {
	text = w.inline(Words(text))
	if text == "" {
		return ""
	}
	return "**" + text + "**"
}

func (w *markdownWriter) spans(l Line, code func(string) string) string {
	var out strings.Builder
	for _, s := range w.clip(l).defused() {
		if s.code {
			out.WriteString(code(s.text))
		} else {
			out.WriteString(s.text)
		}
	}
	return numbered.ReplaceAllString(strings.Trim(out.String(), " "), `$1\$2`)
}

// defused returns the line with nothing left in its prose that could be markup.
func (l Line) defused() Line {
	var safe Line
	for _, s := range l {
		s.text = oneLine(s.text)
		if s.code {
			safe = safe.push(s)
			continue
		}
		for word := range strings.SplitAfterSeq(s.text, " ") {
			rest := strings.TrimLeft(word, openers)
			core := strings.TrimRight(rest, closers+" ")
			safe = safe.push(span{text: word[:len(word)-len(rest)]})
			safe = safe.push(span{text: core, code: !plainWord.MatchString(core)})
			safe = safe.push(span{text: rest[len(core):]})
		}
	}
	return safe
}

func codeSpan(text string) string {
	if strings.Trim(text, " ") == "" {
		return text
	}
	ticks := backticks(text, 1)
	if strings.Trim(text, "` ") != text {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticks returns a run of at least so many, and longer than any in text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}
