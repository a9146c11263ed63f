package progress

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

const (
	// settle keeps the live area from flashing up in a command that is quick.
	settle = 500 * time.Millisecond
	// roomy is the width from which lines start with the time.
	roomy = 60
)

// live is the view for a terminal: entries scroll up, and an area below them is redrawn.
//
// Between writes the cursor rests on a blank line above the area, and every mode
// is as it was found. So erasing the area needs no count of its lines, which a
// resize or a typed key would falsify, and even SIGKILL leaves a usable terminal.
type live struct {
	window window
	colour bool
	drawn  string // the area that is on the screen
}

func (l *live) show(b *board, entries []entry, now time.Time) string {
	area := ""
	if !b.ended && (b.running || now.Sub(b.since) >= settle) && l.window.inFront() {
		columns, rows := l.window.size()
		area = draw(layout{l, b, now, columns - 1}.rows(rows / 2))
	}
	lines := l.lines(entries, now)
	if lines == "" && area == l.drawn {
		return ""
	}
	out := l.clear() + lines + area
	l.drawn = area
	return out
}

// draw turns wrapping off meanwhile, in case the terminal finds a row wider than it was measured.
func draw(rows []string) string {
	if len(rows) == 0 {
		return ""
	}
	return ansi.ResetModeAutoWrap + "\r\n" + strings.Join(rows, "\r\n") + "\r" + ansi.CursorUp(len(rows)) +
		ansi.SetModeAutoWrap
}

func (l *live) clear() string {
	if l.drawn == "" {
		return ""
	}
	l.drawn = ""
	return "\r" + ansi.EraseScreenBelow
}

func (l *live) lines(entries []entry, now time.Time) string {
	columns, _ := l.window.size()
	var out strings.Builder
	for _, e := range entries {
		if e.tone == passing {
			continue
		}
		lead, body := l.paint(e.tone, marks[e.tone]), neutral
		switch {
		case e.tone == title:
			out.WriteString("\n")
		case columns >= roomy:
			lead = l.paint(aside, now.Format(time.TimeOnly)) + " " + lead
		}
		if e.tone == title || e.tone == aside {
			body = e.tone
		}
		indent := ansi.StringWidth(lead)
		for _, line := range wrap(textLines(e.text), columns-indent) {
			out.WriteString(lead + l.paint(body, line) + "\n")
			lead = strings.Repeat(" ", indent)
		}
	}
	return out.String()
}

func wrap(lines []string, width int) []string {
	return strings.Split(ansi.Wrap(strings.Join(lines, "\n"), width, ""), "\n")
}

// Each tone has a mark, so that none is told by colour alone.
var (
	marks  = map[tone]string{neutral: "  ", aside: "  ", good: "✓ ", worrying: "! ", bad: "✗ "}
	styles = map[tone]ansi.Style{
		title:    ansi.Style{}.Bold(),
		aside:    ansi.Style{}.Faint(),
		good:     ansi.Style{}.ForegroundColor(ansi.Green),
		worrying: ansi.Style{}.ForegroundColor(ansi.Yellow),
		bad:      ansi.Style{}.ForegroundColor(ansi.Red),
	}
)

func (l *live) paint(t tone, text string) string {
	if style, styled := styles[t]; styled && l.colour && text != "" {
		return style.Styled(text)
	}
	return text
}
