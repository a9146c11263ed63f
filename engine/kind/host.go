package kind

import (
	"context"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strings"
)

// Reader observes one host, or the controller.
type Reader interface {
	// Name is the host's name in the inventory, or "local".
	Name() string
	// Lost reports whether the operator has vouched that the host is gone. Every request of it then fails.
	Lost() bool
	// RunDir is the run's private directory on the host, which holds its backups.
	// In the plan of a run that does not exist yet, it ends in "RUN".
	RunDir(ctx context.Context) (string, error)

	// Query runs a script that changes nothing, and returns its output. A non-zero exit is an [*ExitError].
	// If the connection is lost, the script runs again.
	Query(ctx context.Context, command Command) (string, error)
	// Dial opens a TCP connection from the host, so it sees the network as the host does.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// LogIn opens a new connection to the host, and closes it. An open one can outlive a change that lets no other in.
	LogIn(ctx context.Context) error

	// ReadFile reads a file. That it does not exist is no error.
	// In a plan, it is the file as the earlier steps will have left it.
	ReadFile(ctx context.Context, name string) (File, error)
	// Traces asks the host about a change of the file at name, which had this Backup and Receipt.
	Traces(ctx context.Context, name, backup, receipt string) (Traces, error)
	// KeyedDigest tells one content from another within a run and on this host. It may be journalled, because
	// testing a guess takes a key that only the run's directory there holds.
	KeyedDigest(ctx context.Context, content []byte) (string, error)

	// Other returns a Reader for another host of the inventory, or for "local".
	Other(name string) Reader
	// Actual returns a Reader that sees files as they are now, even in a plan.
	// A saved plan is not held to what it reads.
	Actual() Reader
	// After is like Actual, but sees files as they will be after more writes.
	After(writes []FileChange) Reader
}

// Writer changes one host, whose lock the run holds.
type Writer interface {
	// Run runs a script once, with MIGRATE_RUN_DIR set, and returns its output.
	// A non-zero exit is an [*ExitError], and a lost reply is [ErrUnknownOutcome].
	Run(ctx context.Context, command Command) (string, error)
	// WriteFile makes a change in one step, so that a reader sees the old file or the new. A file with several hard
	// links, or one that is mounted, is rewritten in place instead, and gets its old content back if that is cut short.
	WriteFile(ctx context.Context, change FileChange) error
}

// Host observes and changes one host.
type Host struct {
	Reader
	Writer
}

// Command is a POSIX shell script. None of it shows in a process list.
type Command struct {
	Script string
	Env    map[string]string // the way to hand text to a script
	Stdin  []byte
	// Tail says that the output matters only to explain a failure, so that no more than its end is kept.
	Tail bool
	// Tidy promises that a query leaves no process running, and does not use $$ or descriptor 9.
	// It then needs no shell of its own, which spares the host six processes.
	Tidy bool
	// Authored is set to the playbook's own words if they are what runs, so that a plan can list them.
	Authored string
}

// ErrRefused is wrapped by Dial's error if the address answered that nothing listens there.
var ErrRefused = errors.New("connection refused")

// ExitError is a command's failure, with what the host said.
type ExitError struct {
	Code           int
	Stdout, Stderr string
}

// PrivateKey finds a private key in PEM, or the start of one.
var PrivateKey = regexp.MustCompile(
	`(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY-----.*?(-----END [A-Z0-9 ]*PRIVATE KEY-----|\z)`)

func (e *ExitError) Error() string {
	const shownLines = 20
	said := strings.TrimSpace(e.Stderr)
	if said == "" {
		said = strings.TrimSpace(e.Stdout)
	}
	if said == "" {
		return fmt.Sprintf("exit status %d", e.Code)
	}
	// Once it is cut short, a key can no longer be recognised.
	lines := strings.Split(PrivateKey.ReplaceAllLiteralString(said, "(private key)"), "\n")
	lines = lines[max(0, len(lines)-shownLines):]
	return fmt.Sprintf("exit status %d: %s", e.Code, strings.Join(lines, "\n"))
}
