package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

// untouchedStatus is that of changed, in write.sh.
const untouchedStatus = 75

func fileError(verb, name string, err error) error {
	if exit, ok := errors.AsType[*kind.ExitError](err); ok && exit.Stderr != "" {
		said := strings.TrimSpace(exit.Stderr)
		if strings.Contains(said, noSpace) {
			said += ". The disk is full. Free some space on it, and try again"
		}
		err = errors.New(said)
		if exit.Code == untouchedStatus {
			err = ErrChanged
		}
	} else if errors.Is(err, sshconn.ErrTooMuchOutput) {
		err = kind.Permanent(errors.New("it is larger than the limit of 64 MiB. Check the path, or use a command step"))
	}
	return fmt.Errorf("cannot %s %s: %w", verb, strings.TrimPrefix(name, "./"), err)
}

// WriteFile implements Conn.
func (s Shell) WriteFile(ctx context.Context, fence Fence, c kind.FileChange) (Seen, error) {
	if strings.Contains(c.Target(), "\n") {
		return Seen{}, kind.Permanent(fmt.Errorf("cannot write %q, because its name has a line break. Rename it",
			c.Target()))
	}
	note := rand.Text() + ".writing"
	content, stdin := contentFunction(c)
	l := newLooker(fence.Then)
	command := timed(content+writeScript(c, note)+l.following(), stdin)
	output, err := s.fenced(ctx, fence, command, variables{"migrate_syncs": yes(true)})
	_, parts := l.split(output)
	if err != nil && (len(parts) == 0 || !errors.As(err, new(*kind.ExitError))) {
		return Seen{}, fileError("write", c.Target(), s.mendIfKilled(ctx, fence, note, err))
	}
	return l.parse(parts), nil
}

// contentFunction defines what prints a change's content. For a small one, that takes no process.
func contentFunction(c kind.FileChange) (text string, stdin []byte) {
	switch {
	case c.Restore != "":
		return "", nil
	case len(c.Content) < tooLarge:
		return "content() { printf '" + shell.Format(c.Content) + "' || refuse '" + noSpace + "'; }\n", nil
	}
	return "content() { cat; }\n", c.Content
}

func writeScript(c kind.FileChange, note string) string {
	values := variables{
		"path":     c.Target(),
		"asked":    c.Old.Asked,
		"is_link":  yes(c.Remove && c.Old.Link != ""),
		"stage":    fmt.Sprintf(".%.50s.migrate", path.Base(c.Target())),
		"note":     note,
		"old":      c.Old.Digest(),
		"old_mode": fmt.Sprintf("%o", c.Old.Mode),
		"old_ids":  fmt.Sprintf("%d:%d", c.Old.UID, c.Old.GID),
		"new":      kind.File{Exists: true, Content: c.Content}.Digest(),
		"new_size": strconv.Itoa(len(c.Content)),
		"mode":     fmt.Sprintf("%o", c.NewMode()),
		"owner":    c.Owner,
		"backup":   c.Backup,
		"restore":  c.Restore,
		"receipt":  c.Receipt,
		"remove":   yes(c.Remove),
		"prune":    cmp.Or(c.Prune, c.Old.Missing),
		"void":     c.Void,
	}
	return script(values, "attributes", "mend", "write", "written")
}

// mendIfKilled follows a failed write, and returns the error to report.
// One that was not killed has cleaned up by itself, and after a lost reply the next claim of the host does.
func (s Shell) mendIfKilled(ctx context.Context, fence Fence, note string, cause error) error {
	const bySignal = 128
	exit, exited := errors.AsType[*kind.ExitError](cause)
	killed := errors.Is(cause, context.DeadlineExceeded) || (exited && exit.Code > bySignal)
	if !killed || errors.Is(cause, kind.ErrUnknownOutcome) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	fence.Replica = Replica{}
	fence.Untouched = nil
	text := script(variables{"note": note, "made": ""}, "attributes", "mend") +
		"note=$MIGRATE_RUN_DIR/$note; mend && leave"
	if _, err := s.fenced(ctx, fence, timed(text, nil), nil); err != nil {
		return err
	}
	return cause
}

// Traces implements Conn.
func (s Shell) Traces(ctx context.Context, dir RunDir, name, backup, receipt string) (kind.Traces, error) {
	values := variables{"run": dir.Path(), "path": name, "backup": backup, "receipt": receipt}
	text := script(values, "tools", "attributes", "traces")
	output, err := s.repeatable(ctx, timed(text, nil)) // it may search a whole disk
	if err != nil {
		return kind.Traces{}, fileError("examine", name, err)
	}
	fields := strings.Split(output, "\x00")
	if len(fields) != 6 {
		return kind.Traces{}, fileError("examine", name, errCutShort)
	}
	traces := kind.Traces{Made: fields[0] != "", BackedUp: fields[1] != "", Twin: fields[5]}
	// The backup speaks for the receipt if a program that lists attributes has been installed since.
	now := fields[2]
	written := fields[3]
	before := fields[4]
	asBefore := traces.BackedUp && now == before && (now != "" || written == "")
	if now != written && !asBefore {
		traces.Attributes = now
		traces.Written = written
	}
	return traces, nil
}

// Stamps implements Conn.
func (s Shell) Stamps(ctx context.Context, paths []string) (map[string]string, error) {
	output, err := s.repeatable(ctx, untimed(script(nil, "tools")+"stamps"+quoted(paths)))
	return parseStamps(paths, output), err
}

func parseStamps(paths []string, output string) map[string]string {
	stamps := map[string]string{}
	for _, name := range paths {
		stamps[name] = Absent
	}
	for line := range strings.Lines(output) {
		stamp, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "|")
		stamps[name] = stamp
	}
	return stamps
}

// formatStamps is what the script stamps prints for paths that have them.
func formatStamps(paths []string, stamps map[string]string) string {
	var lines []string
	for _, name := range paths {
		if stamps[name] != Absent {
			lines = append(lines, stamps[name]+"|"+name)
		}
	}
	return strings.Join(lines, "\n")
}
