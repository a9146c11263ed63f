package progress

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/migrate/migrate/internal/report"
)

// reasonRows is the most that one reason for waiting may take.
const reasonRows = 3

// layout arranges the live area for one moment and one width.
type layout struct {
	*live
	board *board
	now   time.Time
	width int
}

// rows returns at most height rows. Watches get up to a third of them, and tasks the rest.
func (l layout) rows(height int) []string {
	if height < 1 {
		return nil
	}
	watches := l.watches(height / 3)
	rows := slices.Concat([]string{l.header()}, l.tasks(height-1-len(watches)), watches)
	for i, row := range rows {
		rows[i] = cut(row, l.width)
	}
	return rows
}

func (l layout) header() string {
	elapsed := "  " + span(l.now.Sub(l.board.since))
	if l.width >= roomy {
		elapsed += " elapsed"
	}
	return l.paint(title, cut(oneLine(l.board.doing()), l.width-len(elapsed))) + l.paint(aside, elapsed)
}

// tasks gives up detail until they fit: first the reasons' own rows, and then the last tasks.
func (l layout) tasks(height int) []string {
	tasks := l.board.busy()
	shown := tasks
	if len(tasks) > height {
		shown = tasks[:max(height-1, 0)]
	}
	hostWidth := 0
	for _, t := range shown {
		hostWidth = min(max(hostWidth, ansi.StringWidth(oneLine(t.Host))), l.width/3)
	}
	spare := height - len(tasks)
	var rows []string
	for _, t := range shown {
		row := l.task(t, hostWidth)
		waiting := "waiting: " + oneLine(t.reason)
		switch {
		case t.reason == "":
			rows = append(rows, row+"  "+l.paint(aside, oneLine(t.change)))
		case spare <= 0 || ansi.StringWidth(row+"  "+waiting) <= l.width:
			rows = append(rows, row+"  "+l.paint(worrying, waiting))
		default:
			below := l.below(waiting, min(spare, reasonRows))
			rows = append(append(rows, row), below...)
			spare -= len(below)
		}
	}
	if hidden := tasks[len(shown):]; len(hidden) > 0 && height > 0 {
		rows = append(rows, l.others(hidden))
	}
	return rows
}

// task reads "n1  step.port  12s". The block gives way before the time does.
func (l layout) task(t *task, hostWidth int) string {
	lead, took := "  ", "  "+span(l.now.Sub(t.since))
	if host := cut(oneLine(t.Host), hostWidth); hostWidth > 0 {
		lead += host + strings.Repeat(" ", hostWidth-ansi.StringWidth(host)+2)
	}
	return lead + cut(oneLine(cmp.Or(report.Instance(t.Place), "lock")), l.width-ansi.StringWidth(lead+took)) + took
}

func (l layout) below(text string, height int) []string {
	const indent = "    "
	rows := wrap([]string{text}, l.width-len(indent))
	if len(rows) > height {
		rows = append(rows[:height-1], strings.Join(rows[height-1:], " "))
	}
	for i, row := range rows {
		rows[i] = indent + l.paint(worrying, row)
	}
	return rows
}

func (l layout) others(tasks []*task) string {
	row := fmt.Sprintf("  and %d more", len(tasks))
	waiting := len(slices.DeleteFunc(slices.Clone(tasks),
		func(t *task) bool { return t.reason == "" }))
	if waiting > 0 {
		row += fmt.Sprintf(", %d of them waiting", waiting)
	}
	return row
}

// watches gives each a row if there is room, and otherwise those that fail and a count.
func (l layout) watches(height int) []string {
	if height < 1 {
		return nil
	}
	shown, failing := l.board.watches, l.board.failing()
	if len(shown) > height {
		shown = failing[:min(len(failing), height-1)]
	}
	var rows []string
	for _, w := range shown {
		tone, state := good, "holds"
		if !w.holds {
			tone = bad
			state = "failing for " + span(l.now.Sub(w.since))
		}
		name := cut(oneLine(place(w.Place)), l.width-len("    "+state))
		rows = append(rows, "  "+name+"  "+l.paint(tone, state))
	}
	if all := len(l.board.watches); len(shown) < all {
		tone := good
		if len(failing) > 0 {
			tone = bad
		}
		rows = append(rows, "  "+l.paint(tone, fmt.Sprintf("%d of %d watches hold", all-len(failing), all)))
	}
	return rows
}

func cut(text string, width int) string {
	return ansi.Truncate(strings.TrimRight(text, " "), max(width, 0), "…")
}
