package state

import (
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Format is the version of the records. Every release must read all earlier ones.
const Format = 2

// Record is one entry of the journal. Its type decides which fields are set.
type Record struct {
	Type EventType `json:"type"`
	Time time.Time `json:"time"`
	Place

	Header   *Header `json:"header,omitempty"`   // begin
	Setup    *Setup  `json:"setup,omitempty"`    // begin, takeover, and a session that replaces it
	Goal     *Goal   `json:"goal,omitempty"`     // session, and an end that takes the session back
	Operator string  `json:"operator,omitempty"` // session, takeover, lost, found, prune, approval, end
	Reason   string  `json:"reason,omitempty"`   // session, and the end that abandons a run

	Plan      string           `json:"plan,omitempty"`      // session: the digest of the plan that was accepted
	Approved  *ApprovedChanges `json:"terms,omitempty"`     // session, unless the earlier ones stand
	Reloaded  bool             `json:"reloaded,omitempty"`  // session
	Replanned bool             `json:"replanned,omitempty"` // session: it left a saved plan

	// An intent has the fields from here to Backups. So has a pending restart, whose type is "owe".
	Direction kind.Direction `json:"direction,omitempty"`
	Via       string         `json:"via,omitempty"`
	Rolling   string         `json:"rolling,omitempty"` // the block in which the host is now in progress
	Change    *kind.Change   `json:"change,omitempty"`
	Result    *Result        `json:"result,omitempty"` // also done, and result
	// Backups names the backup of each file that the change writes, or has "" for a new file.
	Backups map[string]string `json:"backups,omitempty"`

	// Void, in a done or a forget, says that the intent came to nothing. A [History] then sets it in that intent too.
	Void   bool   `json:"void,omitempty"`
	Leaves string `json:"leaves,omitempty"` // done, in a rollback

	// PrivateUndo, in an intent, names the private value on Via that is the change's undo data.
	PrivateUndo string `json:"kept,omitempty"`
	// PrivateBackups names the one that is Backups, if a path is private.
	PrivateBackups string `json:"kept_backups,omitempty"`

	Observation *Observation `json:"observation,omitempty"` // observe
	// Replica, in a found, is the digest of the host's copy of the journal, if that had records which this one lacked.
	Replica string `json:"replica,omitempty"`

	Hosts    []string `json:"hosts,omitempty"`  // lock, lost, close, forget (where none means all)
	Blocks   []string `json:"blocks,omitempty"` // forget
	Label    string   `json:"label,omitempty"`  // reach
	NoReturn bool     `json:"floor,omitempty"`  // pass: no rollback can go back beyond it
	// Message is the text of an approval, the operator before a takeover, or why a check was skipped or an intent
	// withdrawn.
	Message string  `json:"message,omitempty"`
	Ending  *Ending `json:"ending,omitempty"` // end

	Sensitive bool `json:"-"` // intent: the step has a sensitive argument
	Planned   bool `json:"-"` // intent: it is a plan's, and reaches no journal
}

// Stored returns the record as the journal holds it. One name stands for private paths.
func (r Record) Stored() Record {
	if r.PrivateBackups != "" {
		r.Backups = map[string]string{r.PrivateBackups: ""}
	}
	return r
}

// IsBetweenSessions reports whether the record shows that any session before it is over.
func (r Record) IsBetweenSessions() bool {
	return r.Type == EventTakeover || r.Type == EventLost || r.Type == EventFound || r.Type == EventPrune
}

// TellsOfChangeOn reports whether the record begins, ends or withdraws a step for a host or on it.
func (r Record) TellsOfChangeOn(host string) bool {
	isOfStep := r.Type == EventPendingRestart || r.Type == EventIntent || r.Type == EventDone || r.Void
	return isOfStep && r.whole() && (r.Host == host || r.Via == host)
}

// whole reports whether a record has the fields that its type needs.
func (r Record) whole() bool {
	switch r.Type {
	case EventSession:
		return r.Goal != nil
	case EventPendingRestart, EventIntent:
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

// Goal is where a session was asked to go.
type Goal struct {
	Direction kind.Direction `json:"direction"`
	// Checkpoint is a label. None means the end, or the start. In a rollback it may also be the address of an
	// irreversible step, or of a rolling block whose unravelled turns are all that is undone.
	Checkpoint string `json:"checkpoint,omitempty"`
	Before     string `json:"before,omitempty"` // the address of the block at which a rehearsal stops
	Force      bool   `json:"force,omitempty"`
	Interlude  bool   `json:"interlude,omitempty"` // a rollback that only clears the way forward
}

// Ending is how a session ended.
type Ending struct {
	State    RunState      `json:"state"`
	Released bool          `json:"released,omitempty"` // the locks were given up
	UndoneTo string        `json:"undone_to,omitempty"`
	Cause    Cause         `json:"cause,omitempty"`
	Problems Problems      `json:"problems,omitempty"`
	Away     []string      `json:"away,omitempty"` // the hosts that did not answer
	Question *Question     `json:"question,omitempty"`
	Outputs  []Output      `json:"outputs,omitempty"`
	Watches  []WatchReport `json:"watches,omitempty"`
}

// ApprovedChanges is what an accepted plan lets a run change on its way forward.
type ApprovedChanges struct {
	Saved bool             `json:"saved,omitempty"` // they come from a saved plan, and so bind later sessions too
	Steps []ApprovedChange `json:"steps"`
}

// ApprovedChange is a step that a plan says will or may have work.
type ApprovedChange struct {
	Place
	// Work is the digest of the change's values, if the plan knows them.
	Work string `json:"work,omitempty"`
	// Wording, the digest of the change's text, is what format 1 has instead.
	Wording string `json:"exactly,omitempty"`
	// Stamps is set if an earlier step may alter the files that this one writes on Via.
	// Then the work may differ, unless someone else is the cause.
	Stamps map[string]string `json:"stamps,omitempty"`
	Via    string            `json:"via,omitempty"`
}

// ProvisionalByHost groups the changes that have Stamps.
func ProvisionalByHost(changes []ApprovedChange) map[string][]ApprovedChange {
	byHost := map[string][]ApprovedChange{}
	for _, change := range changes {
		if change.Stamps != nil {
			byHost[change.Via] = append(byHost[change.Via], change)
		}
	}
	return byHost
}

// Event returns the record as it is told to an observer.
func (r Record) Event() Event {
	event := Event{Type: r.Type, Time: r.Time, Place: r.Place, Direction: r.Direction, Message: r.Message}
	switch {
	case r.Type == EventLost:
		event.Hosts = r.Hosts
	case r.Change != nil:
		event.Message = r.Change.Summary
	case r.Result != nil:
		event.Changed = r.Result.Changed
		event.Skipped = r.Result.Skipped || r.Result.Empty
	case r.Ending != nil:
		event.Message = string(r.Ending.State)
	case r.Goal != nil:
		event.Direction = r.Goal.Direction
		event.Message = r.Goal.Checkpoint
	}
	return event
}
