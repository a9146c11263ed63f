package engine

import (
	"encoding/json"
	"os"
	"sync/atomic"
	"time"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
)

// journalVersion is the format of the records. Every release must read all earlier ones.
const journalVersion = 2

// record is one entry of the journal. Its type decides which fields are set.
type record struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	Place

	Header   *header `json:"header,omitempty"`   // begin
	Setup    *setup  `json:"setup,omitempty"`    // begin, takeover, and a session that replaces it
	Goal     *goal   `json:"goal,omitempty"`     // session, and an end that takes the session back
	Operator string  `json:"operator,omitempty"` // session, takeover, approval, end

	Plan      string `json:"plan,omitempty"`      // session: the digest of the plan that was accepted
	Terms     *terms `json:"terms,omitempty"`     // session, unless the earlier ones stand
	Reloaded  bool   `json:"reloaded,omitempty"`  // session
	Replanned bool   `json:"replanned,omitempty"` // session: it left the terms of a saved plan

	Direction Direction         `json:"direction,omitempty"`
	Via       string            `json:"via,omitempty"`     // owe, intent
	Rolling   string            `json:"rolling,omitempty"` // owe, intent: the block that this opens the host in
	Change    *Change           `json:"change,omitempty"`  // owe, intent
	Result    *result           `json:"result,omitempty"`  // intent, done, result
	Backups   map[string]string `json:"backups,omitempty"` // intent: the backup of each file that it writes, or "" for a new one
	Void      bool              `json:"void,omitempty"`    // done: the intent came to nothing
	Leaves    string            `json:"leaves,omitempty"`  // done, in a rollback

	// Kept, with owe and intent, names the private value on Via that is the change's undo data.
	Kept        string       `json:"kept,omitempty"`
	Observation *observation `json:"observation,omitempty"` // observe

	Hosts   []string `json:"hosts,omitempty"`   // lock, close, forget (where none means all)
	Blocks  []string `json:"blocks,omitempty"`  // forget
	Label   string   `json:"label,omitempty"`   // reach
	Floor   bool     `json:"floor,omitempty"`   // pass
	Message string   `json:"message,omitempty"` // approval; takeover, where it is the operator before; result, where it is why a check was skipped
	Ending  *ending  `json:"ending,omitempty"`  // end
}

// whole reports whether a record has the fields that its type needs.
func (r record) whole() bool {
	switch r.Type {
	case EventSession:
		return r.Goal != nil
	case EventOwe, EventIntent:
		return r.Change != nil && r.Result != nil
	case EventDone, EventResult:
		return r.Result != nil
	case EventEnd:
		return r.Ending != nil
	case EventObserve:
		return r.Observation != nil
	}
	return true
}

type header struct {
	Version  int       `json:"version"`
	Run      string    `json:"run"`
	Playbook string    `json:"playbook"`
	Plan     string    `json:"plan"` // its digest
	Base     string    `json:"base"` // see proposal
	Keepers  []string  `json:"keepers,omitempty"`
	Operator string    `json:"operator"`
	Started  time.Time `json:"started"`
}

// setup is all that it takes to load a run's playbook again, less the secrets.
type setup struct {
	Sources       playbook.Sources               `json:"sources"`
	Inventory     inventory.Inventory            `json:"inventory"`
	Variables     map[string]json.RawMessage     `json:"variables,omitempty"`      // each a value with its type
	Withheld      []string                       `json:"withheld,omitempty"`       // sensitive variables that were given
	Defaulted     []string                       `json:"defaulted,omitempty"`      // sensitive variables whose defaults are not in Sources
	InventoryFile string                         `json:"inventory_file,omitempty"` // where the hosts' withheld vars and passwords are, if there are any
	Groups        Groups                         `json:"groups,omitempty"`         // already applied to Inventory
	Files         map[string]playbook.Attachment `json:"files,omitempty"`          // that expressions have read
	Fingerprints  map[string]string              `json:"fingerprints,omitempty"`   // of a run's secrets; see sameSecrets
	Dir           string                         `json:"dir"`                      // where commands on the controller run
	// Format is that of the release which first planned the run. Format 1 did not store it.
	Format int `json:"format,omitempty"`
}

// isFormat1 reports whether the run or the saved plan began under the rules of format 1. Its playbook keeps the meaning that it had.
func (s setup) isFormat1() bool {
	return s.Format <= 1
}

// workingDir is Dir, or the current folder if that is gone.
func (s setup) workingDir() string {
	if _, err := os.Stat(s.Dir); err != nil {
		return ""
	}
	return s.Dir
}

// goal is where a session was asked to go.
type goal struct {
	Direction  Direction `json:"direction"`
	Checkpoint string    `json:"checkpoint,omitempty"` // a label, or see stepNamed; none means the end, or the start
	Before     string    `json:"before,omitempty"`     // the address of the block at which a rehearsal stops
	Force      bool      `json:"force,omitempty"`
}

// result is what one instance of a block exposes to later expressions.
type result struct {
	Outputs     schema.Outputs `json:"outputs,omitempty"`
	Changed     bool           `json:"changed,omitempty"`
	OK          bool           `json:"ok,omitempty"`
	Skipped     bool           `json:"skipped,omitempty"`
	Empty       bool           `json:"empty,omitempty"`       // stands for a for_each with no keys
	Sensitive   bool           `json:"sensitive,omitempty"`   // the outputs are in secret, and are not journalled
	Fingerprint string         `json:"fingerprint,omitempty"` // of sensitive data
	// Arguments, of a step or a check, is the digest of what it was given, less any secret.
	Arguments string `json:"arguments,omitempty"`
	// Kept names the private value on Via that holds the outputs, which are then in secret too.
	Kept string `json:"kept,omitempty"`
	Via  string `json:"via,omitempty"`

	secret  schema.Outputs
	private bool // the outputs in secret are private, and not declared to be sensitive
	hides   bool // and some part of them is worth hiding
	unknown bool // in a plan
	final   bool // the instance need not run again
	seq     int  // of a step, the record in which it was seen to be done
	// decoded spares each look ahead the decoding of the outputs. Copies of a stored result share it.
	decoded *atomic.Pointer[decodedResult]
}

type ending struct {
	State    State         `json:"state"`
	Released bool          `json:"released,omitempty"` // the locks were given up
	UndoneTo string        `json:"undone_to,omitempty"`
	Cause    Cause         `json:"cause,omitempty"`
	Problems Problems      `json:"problems,omitempty"`
	Question *Question     `json:"question,omitempty"`
	Outputs  []Output      `json:"outputs,omitempty"`
	Watches  []WatchReport `json:"watches,omitempty"`
}

func (r record) event(seq int) Event {
	event := Event{Type: r.Type, Time: r.Time, Seq: seq, Place: r.Place, Direction: r.Direction, Message: r.Message}
	switch {
	case r.Change != nil:
		event.Message = r.Change.Summary
	case r.Result != nil:
		event.Changed, event.Skipped = r.Result.Changed, r.Result.Skipped || r.Result.Empty
	case r.Ending != nil:
		event.Message = string(r.Ending.State)
	case r.Goal != nil:
		event.Direction, event.Message = r.Goal.Direction, r.Goal.Checkpoint
	}
	return event
}
