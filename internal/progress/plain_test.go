package progress

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/engine"
)

func TestLogHasPhasesAndAHeartbeat(t *testing.T) {
	var log record
	play(t, &log, func(s scene) {
		s.pass(16 * time.Second)
		s.wait("check.up n1", "refused\r\n::error::\x1b[31m")
		s.pass(16 * time.Second)
		s.send(engine.EventFinish, "check.up n1", "")
		s.begin()
		s.send(engine.EventReach, "checkpoint.ready", "")
		s.send(engine.EventPass, "checkpoint.ready", "")
		s.change("step.b n1", "restart app")
		s.send(engine.EventWatch, "watch.door", "does not hold: timeout")
		s.pass(10 * time.Second)
		s.send(engine.EventCommand, " n1", "systemctl show app") // which is no news
		s.pass(10 * time.Second)
		s.send(engine.EventFinish, "step.b n1", "")
		s.Event(engine.Event{Type: engine.EventFailure, Time: time.Now(), Message: "ready", Problems: engine.Problems{
			{Place: engine.Place{Block: "step.b", Host: "n1"}, Summary: "exit status 1\nmore"},
		}})
		s.change("step.b n1", "restart app")
		s.finish("step.b n1")
		s.send(engine.EventEnd, "", "")
		s.pass(time.Minute)
		s.expect(log.String(), `
2000-01-01T00:00:15Z Looking at the hosts (15s so far)
2000-01-01T00:00:16Z check.up on n1: waiting: refused
2000-01-01T00:00:16Z     ::error::\x1b[31m
2000-01-01T00:00:31Z check.up on n1: still waiting after 15s: refused ::error::\x1b[31m
2000-01-01T00:00:32Z applying run R
2000-01-01T00:00:32Z == Phase 1 of 2: Get ready
2000-01-01T00:00:32Z checkpoint.ready: reached
2000-01-01T00:00:32Z == Phase 2 of 2: Move the app to its new port
2000-01-01T00:00:32Z step.b on n1: restart app
2000-01-01T00:00:32Z watch.door: does not hold: timeout
2000-01-01T00:00:42Z n1: $ systemctl show app
2000-01-01T00:00:47Z step.b on n1: still at work after 15s: restart app
2000-01-01T00:00:47Z watch.door: after 15s, still does not hold: timeout
2000-01-01T00:00:52Z step.b on n1: not done (20s): restart app
2000-01-01T00:00:52Z failed, so rolling back to checkpoint ready
2000-01-01T00:00:52Z     step.b on n1: exit status 1
2000-01-01T00:00:52Z == Rolling back to checkpoint ready
2000-01-01T00:00:52Z step.b on n1: restart app
2000-01-01T00:00:52Z step.b on n1: done: restart app`)
	})
}

func TestHeartbeatNamesAFewHosts(t *testing.T) {
	var log record
	play(t, &log, func(s scene) {
		for i := range 100 {
			s.send(engine.EventStart, fmt.Sprint("data.d n", i), "")
		}
		s.pass(heartbeat)
		text := log.String()
		if strings.Count(text, "\n") != heartbeatLines+1 ||
			!strings.HasSuffix(text, " and 95 more\n") {
			t.Error(text)
		}
	})
}
