package host

import (
	"errors"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

var (
	// ErrFenced means that another controller has revoked this one's token.
	ErrFenced = errors.New("the token has been revoked")
	// ErrReplicaMoved means that a host's copy of the journal grew after the controller had read it.
	ErrReplicaMoved = errors.New("the host's copy of the journal has changed")
	// ErrBusy means that a host cannot be released yet.
	ErrBusy = errors.New("a command of the run is still running, so the host stays locked. Try again once it has ended")
	// ErrHeld means that a run cannot be pruned.
	ErrHeld = errors.New("the run holds this host again, so nothing was removed here")
	// ErrPruned means that a run cannot go on.
	ErrPruned = errors.New("the run has been pruned here, so its backups are gone. " +
		"Make any further change with a run of its own")
	// ErrChanged means that a write has not touched its file, because that is no longer as it was read.
	ErrChanged = errors.New("someone else changed it just now")
	// ErrTouched means that a change was not made, because of [Fence.Untouched].
	ErrTouched = errors.New("a file has another stamp")
)

// LockedError is a lock that another run holds.
type LockedError struct {
	Lock
	File string // if it is not the login's own lock
}

func (e *LockedError) Error() string {
	text := fmt.Sprintf("locked by run %s of %s, which %s holds and which started at %s.\n"+
		"That run must be resumed, rolled back or abandoned first. "+
		"To see where it stands: migrate status %[1]s -i INVENTORY",
		e.Run, e.Playbook, e.Operator, e.Since.UTC().Format(time.RFC3339))
	if e.File == "" || e.File == systemDir+"/lock" {
		return text
	}
	return text + "\nUse the login that owns " + e.File + ". If that run is gone for good, remove that file"
}

// StrangerError is a machine that the run has never had under this name.
type StrangerError struct{ RunDir }

func (e *StrangerError) Error() string {
	return fmt.Sprintf("this machine was not in the run under this name: nothing in %s has a trace of run %s for it.\n"+
		"Check the host's address and login, and give the right ones with -i INVENTORY. "+
		"If the machine was rebuilt, or that directory removed, go on without it: --lost %s", e.Dir, e.Run, e.Host)
}

// LostError is a request of a host that the operator has vouched to be gone.
type LostError struct{ Host string }

func (e *LostError) Error() string {
	return "this needs " + e.Host + ", which is lost"
}

// DiskFullError is a failure to write to the engine's directory.
type DiskFullError struct{ Dir string }

func (e *DiskFullError) Error() string {
	return fmt.Sprintf("the disk that holds %s is full. Free some space on it, and try again", e.Dir)
}

// ConnectError is a failure to get a shell on a host.
type ConnectError struct {
	Host string
	Err  error
}

func (e *ConnectError) Error() string { return fmt.Sprintf("cannot reach %s: %v", e.Host, e.Err) }
func (e *ConnectError) Unwrap() error { return e.Err }

// IsConnectError reports whether err wraps a [*ConnectError].
func IsConnectError(err error) bool {
	return errors.As(err, new(*ConnectError))
}

// IsAway reports whether a request has failed because its host does not answer, which may pass.
func IsAway(err error) bool {
	return errors.Is(err, sshconn.ErrUnreachable) || errors.Is(err, sshconn.ErrLost)
}

// IsSilent is IsAway for a host that has been reached before.
func IsSilent(err error) bool {
	return IsAway(err) && !IsConnectError(err)
}
