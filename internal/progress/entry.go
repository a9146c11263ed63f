package progress

import (
	"fmt"
	"strings"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
)

// entry is a line that stays. Its text may come from a host, and may span lines.
type entry struct {
	tone tone
	text string
}

// tone is the sort of news that an entry brings.
type tone int

const (
	neutral tone = iota
	title
	good
	worrying
	bad
	aside
	passing // a log needs it, but a terminal has it in the live area
)

// entryFor words an event that the board has not yet taken in, unless it is only bookkeeping.
func (b *board) entryFor(event engine.Event) (entry, bool) {
	tone, text := b.word(event)
	if at := place(event.Place); at != "" && text != "" {
		text = at + ": " + text
	}
	return entry{tone, text}, text != ""
}

func (b *board) word(event engine.Event) (tone, string) {
	change, changing := b.changes[event.Place]
	took := ""
	if t := b.tasks[event.Place]; t != nil && event.Time.Sub(t.since) >= time.Second {
		took = " (" + span(event.Time.Sub(t.since)) + ")"
	}
	switch event.Type {
	case engine.EventSession:
		if event.Direction == engine.Rollback {
			return neutral, "rolling back run " + event.Run + " to " + report.CheckpointOrStart(event.Message)
		}
		return neutral, "applying run " + event.Run
	case engine.EventTakeover:
		return worrying, "took over run " + event.Run + ", and shut out the controller before"
	case engine.EventLost:
		return worrying, "going on without " + strings.Join(event.Hosts, ", ")
	case engine.EventFound:
		return good, "is part of the run again"
	case engine.EventAway:
		return bad, "does not answer: " + event.Message
	case engine.EventBack:
		return good, "answers again"
	case engine.EventIntent:
		return passing, event.Message
	case engine.EventWait:
		return passing, "waiting" + took + ": " + event.Message
	case engine.EventDone:
		if (changing || b.again[event.Place]) && !event.Changed {
			return good, "had nothing to do after all"
		}
		if changing {
			return good, "done" + took + ": " + change
		}
		if event.Changed {
			return good, "done"
		}
	case engine.EventForget:
		return worrying, event.Message
	case engine.EventFinish:
		if changing {
			return bad, "not done" + took + ": " + change
		}
	case engine.EventVerify:
		if !strings.HasPrefix(event.Message, "holds") {
			return worrying, event.Message
		}
		return good, event.Message
	case engine.EventResult:
		if event.Message != "" {
			return neutral, "skipped, because " + event.Message
		}
	case engine.EventWatch:
		if !event.Holds {
			return bad, event.Message
		}
		return good, event.Message
	case engine.EventReach:
		return good, "reached"
	case engine.EventApproval:
		return good, "approved"
	case engine.EventFailure:
		return bad, "failed, so rolling back to " + report.CheckpointOrStart(event.Message) + causes(event.Problems)
	case engine.EventWarning:
		return worrying, "warning: " + event.Message
	case engine.EventCommand:
		return aside, "$ " + event.Message
	}
	return neutral, ""
}

// causes gives the gist of a failure. The whole of it is printed when the session ends.
func causes(problems engine.Problems) string {
	if len(problems) == 0 {
		return ""
	}
	gist, _, _ := strings.Cut(problems[0].Summary, "\n")
	if at := place(problems[0].Place); at != "" {
		gist = at + ": " + gist
	}
	if more := len(problems) - 1; more > 0 {
		gist += fmt.Sprintf(" (and %d more)", more)
	}
	return "\n" + gist
}

// textLines splits text, and leaves nothing in it that a terminal would act on.
func textLines(text string) []string {
	text = strings.NewReplacer("\r\n", "\n", "\t", "  ").Replace(text)
	return strings.Split(report.Printable(strings.TrimSpace(text)), "\n")
}

func oneLine(text string) string {
	return report.Printable(strings.Join(strings.Fields(text), " "))
}

func span(d time.Duration) string {
	return max(d, 0).Truncate(time.Second).String()
}

// place reads "step.port["a"] on n1".
func place(at engine.Place) string {
	if at.Block == "" || at.Host == "" {
		return report.Instance(at) + at.Host
	}
	return report.Instance(at) + " on " + at.Host
}
