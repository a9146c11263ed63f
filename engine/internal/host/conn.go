// Package host says what the engine can ask of a host, as typed requests, and has a POSIX shell carry them out.
//
// [Conn] is the list of requests. [Shell] implements it with the library in scripts/, and the simulator with a model.
// One conformance suite holds the two to the same behaviour.
package host

import (
	"context"
	"net"
	"path"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Conn is one host, or the controller. A request that wraps [kind.ErrUnknownOutcome] may have been carried out, or may
// be under way still. Only those with a [Fence] can end so: the others are safe to repeat, and are repeated.
type Conn interface {
	// Greet logs in. Its error is permanent unless the host may answer later.
	Greet(ctx context.Context) (Greeting, error)

	// These observe the host, as the methods of [kind.Reader] do.
	Query(ctx context.Context, command kind.Command) (string, error)
	Dial(ctx context.Context, address string) (net.Conn, error)
	ReadFile(ctx context.Context, name string) (kind.File, error)
	// Look makes several observations at once. With an error, it returns those that came before that.
	Look(ctx context.Context, look Look) (Seen, error)
	Traces(ctx context.Context, dir RunDir, name, backup, receipt string) (kind.Traces, error)
	// Stamps returns for each path a text that any write changes, or [Absent].
	Stamps(ctx context.Context, paths []string) (map[string]string, error)

	// These change the host, and fail with [ErrFenced] unless the fence's token holds.
	// If they succeed, they answer the fence's look.
	Run(ctx context.Context, fence Fence, command kind.Command) (string, Seen, error)
	// WriteFile fails with [ErrChanged] unless the file is as it was read.
	WriteFile(ctx context.Context, fence Fence, change kind.FileChange) (Seen, error)

	// Inspect says who holds the host, and which runs it remembers.
	Inspect(ctx context.Context, dir RunDir) (Inspection, error)
	// Survey returns the holder of the login's own lock, if any, and the runs whose journal the host has a replica of.
	Survey(ctx context.Context, dir RunDir) (*Lock, []string, error)
	// Prove fails with a [*StrangerError] unless the run has claimed this machine under this name.
	Prove(ctx context.Context, dir RunDir) error
	// Claim makes a token good, and revokes those of other controllers.
	Claim(ctx context.Context, claim Claim) (Claimed, error)
	// Release gives up the lock if the run holds it. The token stays good, so that the journal's end can follow.
	Release(ctx context.Context, release Release) error

	// Holdings returns how many bytes each run keeps on the host, for those that keep any.
	Holdings(ctx context.Context, dir RunDir) (map[string]int64, error)
	// Prune removes those of a run, and fails with [ErrHeld] if that holds the lock. From then on, the run's proofs
	// and claims fail with [ErrPruned].
	Prune(ctx context.Context, dir RunDir) error

	// ReadReplica returns the host's copy of the journal, which is empty if it has none.
	ReadReplica(ctx context.Context, dir RunDir) ([]byte, error)
	// FilesKey returns the key that the run's first claim has left, or "".
	FilesKey(ctx context.Context, dir RunDir) (string, error)
	// PutPrivate and GetPrivate store a value that only the login can read. The host need not be locked.
	PutPrivate(ctx context.Context, dir RunDir, name string, content []byte) error
	GetPrivate(ctx context.Context, dir RunDir, name string) ([]byte, error)
}

// Absent is the stamp of a file that does not exist.
const Absent = "absent"

// Greeting is what a host says of itself.
type Greeting struct {
	Dir     string // holds the lock, and a directory for each run
	Machine string // its ID, which is stored nowhere else, if it has one
	// Inspection is for a controller with no run. It is nil if that has failed.
	Inspection *Inspection
}

// RunDir is a run's directory on a host.
type RunDir struct {
	Dir  string // from the greeting
	Run  string
	Host string // the host's name in the inventory; two names may be one machine
}

// Path is where the directory is on the host.
func (d RunDir) Path() string {
	return path.Join(d.Dir, d.Run)
}

// Fence is what lets a request change a host.
type Fence struct {
	RunDir
	Token   string
	Replica Replica // is written first
	Reserve Reserve
	// Untouched has stamps by path. Unless the files still have them, the request fails with [ErrTouched].
	Untouched map[string]string
	// Then is observed after the change.
	Then Look
}

// Replica brings a host's copy of the journal up to date.
type Replica struct {
	At   int    // how much the host has already; with 0, Text replaces the whole
	Text []byte // may be empty
}

// Reserve says what a request does about the disk space that a run sets aside for its rollback.
type Reserve string

// The uses of the reserve.
const (
	NoReserve    Reserve = ""
	KeepReserve  Reserve = "keep"
	SpendReserve Reserve = "spend"
)

// Claim is a controller's bid for a host.
type Claim struct {
	Fence           // its token is the controller's ID, a dash, and a text of its own
	Revoke   string // the controller's previous token there
	FilesKey string // for the run, unless it has one

	// Lock is taken first. If it is nil, the lock stays as it is, and the rest does not apply.
	Lock *Lock
	Base string // of the run's plan, for the host to remember
	// Known says that the run has claimed the host before, and so must find a trace of that.
	Known bool
	// ReplicaSize, if set, is the size that the replica had when the controller read it. See [ErrReplicaMoved].
	ReplicaSize *int
}

// Claimed is the answer to a claim.
type Claimed struct {
	// Running lists the processes of earlier controllers. The claim has done its work only once there are none.
	Running []string

	// The rest is for a claim that has taken the lock.
	FilesKey   string
	Inspection *Inspection // nil if that has failed
	Seen       Seen
}

// Lock says which run holds a host.
type Lock struct {
	Run      string    `json:"run"`
	Operator string    `json:"operator"`
	Playbook string    `json:"playbook"`
	Since    time.Time `json:"since"`
}

// Inspection is what a host knows of runs.
type Inspection struct {
	Holder   *LockedError      // of the run that holds the host, which may be the one that asks
	Standing []string          // the runs whose changes stand, oldest first
	Bases    map[string]string // of the plan of each run that began here
}

// Release is a run's leave-taking.
type Release struct {
	RunDir
	Token  string // if set, it must still hold. If not, all tokens are revoked, and no command may be running
	Stands bool   // changes of the run stand on the host
	Mode   ReleaseMode
	// ReplicaSize is as in a [Claim].
	ReplicaSize *int
}

// ReleaseMode is what a release leaves of the run on a host.
type ReleaseMode string

// The modes.
const (
	Remember ReleaseMode = ""
	Erase    ReleaseMode = "erase"   // the run changed nothing, and is as if it had never been
	Revoke   ReleaseMode = "forsake" // it is abandoned without its journal, and no controller may go on with it
)
