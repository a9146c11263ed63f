package progress

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/plan"
)

func TestLiveAreaFollowsTheRunAndLeavesOnlyFinishedLines(t *testing.T) {
	screen := newScreen(80, 24)
	play(t, screen, func(s scene) {
		s.wait("check.up n1", "connection refused")
		s.pass(3 * time.Second)
		s.expect(screen.text(), `
Looking at the hosts  3s elapsed
  n1  check.up  3s  waiting: connection refused`)

		s.send(engine.EventFinish, "check.up n1", "")
		s.begin()
		s.send(engine.EventWatch, "watch.door", "holds")
		s.change("step.a n1", "edit a")
		s.finish("step.a n1")
		s.send(engine.EventReach, "checkpoint.ready", "")
		s.send(engine.EventPass, "checkpoint.ready", "")
		s.change("step.b n1", "restart app")
		s.pass(5 * time.Second)
		s.wait("check.up n10", "connection refused")
		s.send(engine.EventWatch, "watch.door", "does not hold: timeout")
		s.pass(7 * time.Second)
		const past = `
00:00:03   applying run R
00:00:03 ✓ watch.door: holds

Phase 1 of 2: Get ready
00:00:03 ✓ step.a on n1: done: edit a
00:00:03 ✓ checkpoint.ready: reached

Phase 2 of 2: Move the app to its new port
00:00:08 ✗ watch.door: does not hold: timeout
`
		s.expect(screen.text(), past+`
Phase 2 of 2: Move the app to its new port  12s elapsed
  n10  check.up  7s  waiting: connection refused
  n1   step.b  12s  restart app
  watch.door  failing for 7s`)

		s.send(engine.EventFinish, "step.b n1", "")
		s.send(engine.EventEnd, "", "")
		_, _ = io.WriteString(s.Stderr(), "Error\n")
		s.pass(time.Second)
		s.expect(screen.text(), past+"00:00:15 ✗ step.b on n1: not done (12s): restart app\nError")
	})
}

func TestNarrowScreenKeepsHostTimeAndReason(t *testing.T) {
	screen := newScreen(30, 20)
	play(t, screen, func(s scene) {
		s.begin()
		s.wait("check.a_name_that_is_far_too_long 東京", "接続できません: connection refused")
		s.pass(65 * time.Second)
		s.expect(screen.text(), `
  applying run R

Phase 1 of 2: Get ready

Phase 1 of 2: Get ready  1m5s
  東京  check.a_name_t…  1m5s
    waiting: 接続できません:
    connection refused`)
	})
}

func crowd(s scene) {
	s.begin()
	for i := range 200 {
		s.change(fmt.Sprint("step.a n", i), "edit 設定")
		s.send(engine.EventWatch, fmt.Sprint("watch.w n", i), "holds")
	}
	s.send(engine.EventWatch, "watch.w n7", "does not hold")
	for _, host := range []string{"n150", "n99", "n170", "n171"} {
		s.send(engine.EventWait, "step.a "+host, "not yet")
	}
	s.pass(time.Second)
}

func TestManyHostsAreSummarised(t *testing.T) {
	screen := newScreen(60, 14)
	play(t, screen, func(s scene) {
		crowd(s)
		s.expect(screen.text(), `
00:00:00 ✓ watch.w on n195: holds
00:00:00 ✓ watch.w on n196: holds
00:00:00 ✓ watch.w on n197: holds
00:00:00 ✓ watch.w on n198: holds
00:00:00 ✓ watch.w on n199: holds
00:00:00 ✗ watch.w on n7: does not hold

Phase 1 of 2: Get ready  1s
  n99   step.a  1s  waiting: not yet
  n150  step.a  1s  waiting: not yet
  n170  step.a  1s  waiting: not yet
  and 197 more, 1 of them waiting
  watch.w on n7  failing for 1s
  199 of 200 watches hold`)
	})
}

func TestNoSizeLeavesPartOfTheAreaBehind(t *testing.T) {
	screen := newScreen(80, 24)
	play(t, screen, func(s scene) {
		crowd(s)
		for _, columns := range []int{200, 40, 13, 5, 2, 1, 80} {
			for _, rows := range []int{50, 7, 3, 2, 1, 24} {
				_, _ = io.WriteString(s.Stdout(), "\x1b[H\x1b[2J")
				screen.resize(columns, rows)
				s.pass(tick)
				if drawn := strings.TrimSpace(screen.text()) != ""; !drawn && rows > 1 && columns > 2 {
					t.Errorf("nothing is drawn at %dx%d", columns, rows)
				}
				scrolled := screen.hasScrolled()
				_, _ = s.Stdout().Write(nil)
				if left := strings.TrimSpace(screen.text()); left != "" || scrolled {
					t.Errorf("at %dx%d the area has scrolled, or left this:\n%s", columns, rows, left)
				}
			}
		}
	})
}

func TestQuestionStaysPutButHearsOfAFailingWatch(t *testing.T) {
	screen := newScreen(50, 24)
	play(t, screen, func(s scene) {
		s.begin()
		keys, answer := make(chan string), make(chan string)
		go func() { answer <- s.Ask("Close\x1b[2J it?", "Yes? ", func() string { return <-keys }) }()
		keys <- "\n" // typed ahead
		s.pass(time.Minute)
		s.expect(screen.text(), "  applying run R\n\nClose\\x1b[2J it?\nYes?")

		s.send(engine.EventWatch, "watch.door", "does not hold")
		_, _ = io.WriteString(screen, "no\n")
		keys <- "no\n"
		s.expect(<-answer, "no")
		s.pass(time.Second)
		s.expect(screen.text(), `
  applying run R

Close\x1b[2J it?
Yes?
✗ watch.door: does not hold
Yes? no

Phase 1 of 2: Get ready  1m1s
  watch.door  failing for 1s`)
	})
}

func TestBackgroundJobDrawsNoArea(t *testing.T) {
	screen := newScreen(50, 24)
	screen.behind = true
	play(t, screen, func(s scene) {
		s.begin()
		s.pass(time.Second)
		s.expect(screen.text(), "  applying run R")
	})
}

func TestOnlyOurOwnEscapesReachTheTerminal(t *testing.T) {
	const hostile = "\x1b]0;title\x07\u009b2J\r\u202e\x9b\x1b[31m"
	// Wrapping goes off and on within one write, and no other mode is touched.
	motion := regexp.MustCompile(`(?s)\r\x1b\[J|\x1b\[\?7l\r\n|\r\n|\r\x1b\[\d*A\x1b\[\?7h`)
	colour := regexp.MustCompile(`\x1b\[\d*m`)
	for _, noColor := range []string{"", "1"} {
		t.Setenv("NO_COLOR", noColor)
		screen := newScreen(200, 24)
		play(t, screen, func(s scene) {
			s.Expect(&engine.Plan{Items: []plan.Item{step("step.a"), checkpoint("c", hostile)}})
			s.send(engine.EventSession, "", "")
			s.change(hostile+" "+hostile, hostile)
			s.wait("check.c n1", hostile)
			for _, kind := range []engine.EventType{
				engine.EventCommand, engine.EventWatch, engine.EventWarning, engine.EventFailure,
			} {
				s.send(kind, hostile, hostile)
				s.pass(time.Second)
			}
		})
		rest := motion.ReplaceAllString(screen.raw.String(), "")
		if noColor == "" {
			if !colour.MatchString(rest) {
				t.Error("there is no colour")
			}
			rest = colour.ReplaceAllString(rest, "")
		}
		if strings.ContainsAny(rest, "\x1b\x07\r\u009b\u202e") || !strings.Contains(rest, `\x1b]0;title\a`) {
			t.Errorf("with NO_COLOR=%s: %.500q", noColor, rest)
		}
	}
}
