package daemon

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// process is a program as it runs. What the login may not look into is empty.
type process struct {
	pid, exe, dir string
	replaced      bool // exe no longer leads to what it runs
	args          []string
	env           map[string]string
	writes        []string // the files that it holds open for writing
}

// running is a daemon's main process and, if that only launches the program, its descendants.
type running struct {
	processes []process
	// started is no earlier than the main process's start, and later by little. It and now are by the host's clock.
	started, now time.Time
	// asked and answered are by the controller's clock, and now lies between them.
	asked, answered time.Time
}

// startMargin is how much earlier than started a process may have started: two ticks of /proc, one of the clock that
// stamps files, and the delays of a busy host.
const startMargin = 250 * time.Millisecond

// launchers are the programs that stay as the parent of the one that matters.
const launchers = "sh|bash|dash|ash|ksh|zsh|sudo|su|runuser|flock|timeout|tini|tini-static|docker-init|" +
	"dumb-init|go-runner"

// /proc gives a start in ticks since the boot. A new process ties those to the time of day, which its directory there
// gets when it is first looked at.
const processScript = `
describe() (
	cd "/proc/$1" && read -r name <comm || exit 0
	printf '\0\1\0%s\0\2\0' "$1"
	exe=$(readlink exe); printf '%s\0\2\0' "$exe"
	readlink cwd; printf '\0\2\0'
	cat cmdline; printf '\0\2\0'
	cat environ; printf '\0\2\0'
	ls -l fd | sed -n 's/^l.w[^>]*-> \(\/.*\)/\1/p'
	case $name in
	` + launchers + `) ;;
	"${exe##*/}") exit 0 ;; # a script has its interpreter there
	*) head -c 2 "$(tr '\0' '\n' <cmdline | sed -n 2p | grep "/$name")" | grep -q '#!' || exit 0 ;;
	esac
	for child in $(grep -lE "^[0-9]+ \(.*\) . $1 " /proc/[0-9]*/stat); do
		child=${child%/stat} && describe "${child#/proc/}"
	done
)
read -r stat <"/proc/$pid/stat" || exit 86
set -- ${stat##*) } && echo "${20}"
(
	read -r uptime rest </proc/uptime && read -r stat </proc/self/stat && set -- ${stat##*) } || exit
	echo "${20} ${uptime%.*}${uptime#*.}" && TZ=UTC0 exec stat -L -c %y /proc/self
) || exit
describe "$pid" 2>/dev/null; true`

// lookAt returns nil if the daemon has no process.
func lookAt(ctx context.Context, host kind.Reader, d Daemon) (*running, error) {
	const tick = 10 * time.Millisecond
	r := &running{asked: time.Now()}
	output, err := WithProcess(ctx, host, d, processScript)
	if errors.Is(err, ErrNotRunning) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r.answered = time.Now()
	parts := strings.Split(output, "\x00\x01\x00")
	var then, now, uptime int64
	clock := strings.SplitN(parts[0], "\n", 3)
	if _, err := fmt.Sscan(parts[0], &then, &now, &uptime); err != nil || len(clock) < 3 ||
		parseTime(clock[2]).IsZero() {
		return nil, fmt.Errorf("cannot tell when %s started, from %q", d, parts[0])
	}
	r.now = parseTime(clock[2])
	// A busy host lets a new process wait, so the uptime is nearer. In some containers that counts from another start.
	if waited := time.Duration(uptime-now) * tick; waited > 0 && waited <= r.answered.Sub(r.asked)+tick {
		now = uptime
	}
	r.started = r.now.Add(-time.Duration(now-then-1) * tick)
	if r.now.Nanosecond() == 0 { // this stat knows only seconds
		r.started = r.started.Add(time.Second)
	}
	for _, part := range parts[1:] {
		if fields := strings.Split(part, "\x00\x02\x00"); len(fields) == 6 {
			r.processes = append(r.processes, parseProcess(fields))
		}
	}
	if len(r.processes) == 0 {
		return nil, nil // it has just ended
	}
	return r, nil
}

func parseProcess(fields []string) process {
	exe, replaced := strings.CutSuffix(fields[1], " (deleted)")
	return process{
		pid: fields[0], exe: exe, replaced: replaced, dir: strings.TrimSuffix(fields[2], "\n"),
		args:   strings.Split(strings.TrimSuffix(fields[3], "\x00"), "\x00"),
		env:    ParseEnvironment(fields[4]),
		writes: strings.Split(fields[5], "\n"),
	}
}

// program is the name that the process was started by. Some put more words after it.
func (p process) program() string {
	name, _, _ := strings.Cut(p.args[0], " ")
	return path.Base(name)
}

func isLauncher(name string) bool {
	return slices.Contains(strings.Split(launchers, "|"), path.Base(name))
}

// absolute resolves a path as the process would.
func (p process) absolute(name string) string {
	if path.IsAbs(name) || name == "" {
		return name
	}
	return path.Join("/", p.dir, name)
}

// within reports whether a moment by the host's clock may lie between two by the controller's.
func (r *running) within(moment, from, to time.Time) bool {
	const coarseness = 20 * time.Millisecond // of the clock that stamps files
	age := r.now.Sub(moment)
	return !r.answered.Add(coarseness-age).Before(from) && !r.asked.Add(-coarseness-age).After(to)
}
