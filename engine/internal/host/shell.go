package host

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Shell is a [Conn] that has scripts carry out the requests. The host needs no agent.
type Shell struct {
	Transport Transport
}

// Transport runs scripts and opens connections on a host.
type Transport interface {
	Run(context.Context, sshconn.Command) (sshconn.Result, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
}

// refusedWith reports whether a script has failed with one of the library's words on standard error.
func refusedWith(word string, err error) bool {
	exit, ok := errors.AsType[*kind.ExitError](err)
	return ok && strings.TrimSpace(exit.Stderr) == "migrate:"+word
}

// syncWarning comes from coreutils before 8.24, which then syncs every file.
const syncWarning = "sync: ignoring all arguments\n"

func (s Shell) once(ctx context.Context, command sshconn.Command) (string, error) {
	result, err := s.Transport.Run(ctx, command)
	if err == nil && result.Exit != 0 {
		said := strings.ReplaceAll(string(result.Stderr), syncWarning, "")
		err = &kind.ExitError{Code: result.Exit, Stdout: string(result.Stdout), Stderr: said}
	}
	return string(result.Stdout), err
}

// repeatable is once for a script that can run again if its reply is lost.
func (s Shell) repeatable(ctx context.Context, command sshconn.Command) (string, error) {
	output, err := s.once(ctx, command)
	if errors.Is(err, sshconn.ErrLost) && ctx.Err() == nil {
		return s.once(ctx, command)
	}
	return output, err
}

// Greet implements Conn.
func (s Shell) Greet(ctx context.Context) (Greeting, error) {
	l := newLooker(Look{})
	text := script(variables{"system": systemDir, "run": state.NoRun}, "greet", "rival") + l.inspection()
	output, err := s.repeatable(ctx, untimed(text))
	switch {
	case IsSilent(err):
		return Greeting{}, err
	case err != nil:
		return Greeting{}, kind.Permanent(err)
	}
	lines, parts := l.split(output)
	machine, dir, _ := strings.Cut(strings.TrimSuffix(lines, "\n"), "\n")
	return Greeting{Dir: strings.Clone(dir), Machine: strings.Clone(machine), Inspection: inspected(parts)}, nil
}

// Query implements Conn.
func (s Shell) Query(ctx context.Context, c kind.Command) (string, error) {
	command := sshconn.Command{Script: c.Script, Env: c.Env, Stdin: c.Stdin, Tail: c.Tail, Inline: c.Tidy}
	return s.repeatable(ctx, command)
}

// Dial implements Conn.
func (s Shell) Dial(ctx context.Context, address string) (net.Conn, error) {
	conn, err := s.Transport.Dial(ctx, address)
	if errors.Is(err, sshconn.ErrNoForwarding) {
		return nil, kind.Permanent(err)
	}
	return conn, err
}

// Run implements Conn.
func (s Shell) Run(ctx context.Context, fence Fence, c kind.Command) (string, Seen, error) {
	command := timed("leave\n", nil)
	if c.Script != "" {
		text := script(variables{"migrate_script": c.Script}, "command")
		command = sshconn.Command{Script: text, Env: c.Env, Stdin: c.Stdin, Tail: c.Tail, Library: commandLibrary()}
	}
	l := newLooker(fence.Then.fitting())
	if !l.IsEmpty() {
		command.Script += l.followingCommand()
	}
	output, err := s.fenced(ctx, fence, command, nil)
	output, seen := l.unwrap(output)
	return output, seen, err
}

// fenced runs a command after fence.sh, which also gets the options.
func (s Shell) fenced(ctx context.Context, fence Fence, command sshconn.Command, options variables) (string, error) {
	if fence.Replica.isLarge() && (!command.Inline || len(command.Stdin) > 0) {
		alone := Fence{RunDir: fence.RunDir, Token: fence.Token, Replica: fence.Replica, Reserve: fence.Reserve}
		if _, _, err := s.Run(ctx, alone, kind.Command{}); err != nil {
			return "", err
		}
		fence.Replica = Replica{}
	}
	values, records := fence.variables()
	if records != nil {
		command.Stdin = records
	}
	maps.Copy(values, options)
	values["migrate_token"] = fence.Token
	paths := slices.Sorted(maps.Keys(fence.Untouched))
	values["migrate_stamps"] = formatStamps(paths, fence.Untouched)
	command.Script = "set --" + quoted(paths) + "\n" + script(values, fenceScripts...) + "set --\n" + command.Script
	command.Env = maps.Collect(maps.All(command.Env))
	command.Env["MIGRATE_RUN_DIR"] = fence.Path()
	output, err := s.once(ctx, command)
	switch {
	case refusedWith("shut-out", err):
		return "", ErrFenced
	case refusedWith("touched", err):
		return "", ErrTouched
	case errors.Is(err, sshconn.ErrLost):
		return "", fmt.Errorf("%w: %w", kind.ErrUnknownOutcome, err)
	case err != nil && strings.Contains(err.Error(), "cannot write the journal to "):
		return "", s.explainFull(ctx, fence.Dir, err)
	}
	return output, err
}

// isLarge reports whether the update goes as a request's input, which is not copied for each host as a script is.
func (r Replica) isLarge() bool {
	return len(r.Text) >= 32<<10
}

// variables are those of keep.sh and room.sh. The request must have the input that is returned, if there is any.
func (f Fence) variables() (values variables, stdin []byte) {
	values = variables{
		"migrate_copy":  ReplicaName(f.Host),
		"migrate_text":  "",
		"migrate_piped": yes(f.Replica.isLarge()),
		"migrate_at":    strconv.Itoa(f.Replica.At),
		"migrate_room":  string(f.Reserve),
		"migrate_syncs": "",
	}
	if f.Replica.isLarge() {
		return values, f.Replica.Text
	}
	values["migrate_text"] = string(f.Replica.Text)
	return values, nil
}

// noSpace is how programs name a full disk. A shell's own commands may say no more than "I/O error".
const noSpace = "No space left on device"

// explainFull replaces the error of a script that writes to the engine's directory, if the disk there is full.
func (s Shell) explainFull(ctx context.Context, dir string, err error) error {
	exit, exited := errors.AsType[*kind.ExitError](err)
	if !exited {
		return err
	}
	if strings.Contains(exit.Stderr, noSpace) || (strings.Contains(exit.Stderr, "I/O error") && s.isFull(ctx, dir)) {
		return &DiskFullError{dir}
	}
	return err
}

func (s Shell) isFull(ctx context.Context, dir string) bool {
	const fewBlocks = 16
	text := script(variables{"dir": dir}) + `stat -f -c %a "$dir"`
	output, _ := s.repeatable(ctx, untimed(text))
	free, err := strconv.Atoi(strings.TrimSpace(output))
	return err == nil && free <= fewBlocks
}
