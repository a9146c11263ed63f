package files

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// entry is the undo data for one file.
type entry struct {
	Path    string    `json:"path"`
	Link    bool      `json:"link,omitempty"`    // Path is a symbolic link that was removed
	Missing string    `json:"missing,omitempty"` // the outermost directory that had to be made
	Backup  string    `json:"backup,omitempty"`
	Before  version   `json:"before"`
	After   []version `json:"after"`           // one for each attempt, because a new certificate differs each time
	Mixed   []version `json:"mixed,omitempty"` // what the run has written on top of a change by someone else

	// Format 1 has none of these.
	Receipt   string `json:"receipt,omitempty"`
	Directory string `json:"folder,omitempty"` // keyed digest of nothing, which differs if the run's directory was lost
	Private   bool   `json:"private,omitempty"`
}

// version identifies a state of a file. The zero value is its absence.
type version struct {
	Keyed string `json:"keyed,omitempty"`
	Plain string `json:"sha256,omitempty"` // in format 1
	Mode  uint32 `json:"mode,omitempty"`
	Owner string `json:"owner,omitempty"`
}

type envelope struct {
	Version int     `json:"version"`
	Data    []entry `json:"data"`
}

const format = 2

func encode(entries []entry) (json.RawMessage, error) {
	return json.Marshal(envelope{format, entries})
}

func decode(prior *kind.Change) ([]entry, error) {
	var stored envelope
	if prior != nil && json.Unmarshal(prior.Undo, &stored) == nil && stored.Version == format {
		return stored.Data, nil
	}
	return undo.Decode[[]entry](prior)
}

// seen is a file that can be compared with a version.
type seen struct {
	kind.File
	keyed string
}

func see(ctx context.Context, host kind.Reader, file kind.File) (seen, error) {
	if !file.Exists {
		return seen{File: file}, nil
	}
	keyed, err := host.KeyedDigest(ctx, file.Content)
	return seen{file, keyed}, err
}

func (s seen) version() version {
	if !s.Exists {
		return version{}
	}
	return version{Keyed: s.keyed, Mode: s.Mode, Owner: fmt.Sprintf("%d:%d", s.UID, s.GID)}
}

func (s seen) backupName() string {
	if !s.Exists {
		return ""
	}
	name := kind.File{Exists: true, Content: fmt.Append(nil, s.Path, s.Link, s.version())}.Digest()
	return fmt.Sprintf("%.12s-%.50s", name, path.Base(s.Path))
}

func (v version) sameContent(file seen) bool {
	if v.Plain != "" {
		return v.Plain == file.Digest()
	}
	return v.Keyed == file.keyed
}

func (v version) matches(file seen) bool {
	return v.sameContent(file) && v.Mode == file.Mode && owns(v.Owner, file.File)
}

// owns reports whether a chown to owner would leave the file as it is.
func owns(owner string, file kind.File) bool {
	user, group, _ := strings.Cut(owner, ":")
	return slices.Contains([]string{"", file.User, strconv.Itoa(file.UID)}, user) &&
		slices.Contains([]string{"", file.Group, strconv.Itoa(file.GID)}, group)
}

func (e entry) wrote(file seen) bool {
	return slices.ContainsFunc(e.After, func(v version) bool { return v.matches(file) })
}

// traces asks the host what came of the entry's write. Made is as good a guess as there is if no receipt can tell.
func (e entry) traces(ctx context.Context, req kind.Request) (kind.Traces, error) {
	traces, err := req.Host.Traces(ctx, e.Path, e.Backup, e.Receipt)
	if err != nil {
		return traces, err
	}
	directory, err := req.Host.KeyedDigest(ctx, nil)
	if directory != e.Directory {
		traces.Made = traces.BackedUp || e.Backup == "" || req.Phase != kind.Begun
	}
	if e.Receipt == "" && e.Backup == "" {
		traces.Attributes = ""
		traces.Written = "" // there is nothing to compare them with
	}
	return traces, err
}

// newEntry describes a write that is about to be made.
func newEntry(ctx context.Context, host kind.Reader, old seen, write kind.FileChange, private bool) (entry, error) {
	e := entry{
		Path: old.Path, Missing: old.Missing, Backup: old.backupName(), Before: old.version(), After: []version{{}},
		Receipt: "made." + rand.Text(), Private: private,
	}
	var err error
	e.Directory, err = host.KeyedDigest(ctx, nil)
	if err != nil {
		return e, err
	}
	if write.Remove {
		if old.Link != "" {
			e.Path, e.Link = old.Link, true
		}
		return e, nil
	}
	after := version{Mode: write.NewMode(), Owner: e.Before.Owner}
	if write.Owner != "" {
		after.Owner = write.Owner
	}
	after.Keyed, err = host.KeyedDigest(ctx, write.Content)
	e.After[0] = after
	return e, err
}

// remember adds a write to the undo data, which an earlier attempt may have begun, and names its backup and receipt.
func remember(
	ctx context.Context, req kind.Request, entries []entry, write *kind.FileChange, private bool,
) ([]entry, error) {
	old, err := see(ctx, req.Host, write.Old)
	if err != nil {
		return nil, err
	}
	fresh, err := newEntry(ctx, req.Host, old, *write, private)
	if err != nil {
		return nil, err
	}
	write.Backup = fresh.Backup
	write.Receipt = fresh.Receipt
	i := slices.IndexFunc(entries, func(e entry) bool { return e.Path == fresh.Path })
	if i < 0 {
		return append(entries, fresh), nil
	}
	earlier := &entries[i]
	if earlier.Before.matches(old) {
		if earlier.Missing != "" {
			fresh.Missing = earlier.Missing
		}
		*earlier = fresh
		return entries, nil
	}
	traces, err := earlier.traces(ctx, req)
	switch {
	case err != nil:
		return nil, err
	case !traces.Made:
		*earlier = fresh
		return entries, nil
	case earlier.wrote(old):
		earlier.After = append(earlier.After, fresh.After...)
	default: // someone else has changed the file on top of our first write, so a rollback will report the conflict
		earlier.Mixed = append(earlier.Mixed, fresh.After...)
	}
	write.Receipt = earlier.Receipt
	earlier.Private = earlier.Private || private
	return entries, nil
}
