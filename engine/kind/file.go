package kind

import (
	"crypto/sha256"
	"fmt"
)

// File is a regular file as it was read, or the place for one.
type File struct {
	Path    string // absolute, with links resolved
	Asked   string // the name that it was read by
	Exists  bool
	Content []byte
	Mode    uint32 // as chmod takes it
	UID     int
	GID     int
	User    string
	Group   string
	Link    string // the path that was asked for, if that is a symbolic link
	Missing string // the outermost directory of Path that does not exist, if any
	// Stamp changes with any write of the file.
	Stamp string
	// Enclosed says that a directory above the file keeps the host's other users out.
	Enclosed bool
	// Private says that they cannot read the file: it is Enclosed, or exists with a mode that forbids it.
	Private bool
}

// Digest is the SHA-256 of the content in hex, or "" if the file does not exist.
func (f File) Digest() string {
	if !f.Exists {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(f.Content))
}

// FileChange replaces or removes a file. Its other attributes survive, and so do links to it and mounts of it.
type FileChange struct {
	Old     File // the write is refused if the content, mode or owner is no longer this
	Content []byte
	Mode    *uint32 // nil for no change, which gives a new file 0600
	Owner   string  // as chown takes it; empty for no change

	Backup  string // if set, Old is first copied to this name in the run's directory
	Restore string // if set, this backup is put back; Content is what it holds
	// Receipt, if set, is a name in the run's directory that exists only once the change has been made.
	// See [Reader.Traces].
	Receipt string

	Remove bool   // removes the file, or just the link if Old.Link is set
	Prune  string // with Remove, directories that become empty go too, up to and including this one
	Void   string // with Remove, a receipt that goes too
}

// Target is the path that the change writes or removes.
func (c FileChange) Target() string {
	if c.Remove && c.Old.Link != "" {
		return c.Old.Link
	}
	return c.Old.Path
}

// NewMode is the mode that the file has after the change.
func (c FileChange) NewMode() uint32 {
	switch {
	case c.Mode != nil:
		return *c.Mode
	case c.Old.Exists:
		return c.Old.Mode
	}
	return 0o600
}

// Traces is what the host knows of a [FileChange].
type Traces struct {
	Made     bool // its receipt exists
	BackedUp bool
	// Attributes lists the ACL, capabilities and extended attributes that the file has now, and Written those that
	// the change left. Both are empty unless they differ.
	Attributes, Written string
	// Twin is another name of the file that the change removed, if it has one.
	Twin string
}
