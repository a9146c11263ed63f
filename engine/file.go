package engine

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/remote"
)

// File is a regular file as it was read, or the place for one.
type File struct {
	Path    string // absolute, with links resolved
	Exists  bool
	Content []byte
	Mode    uint32 // as chmod takes it
	UID     int
	GID     int
	User    string
	Group   string
	Link    string // the path that was asked for, if that is a symbolic link
	Missing string // the outermost folder of Path that does not exist, if any
	// Private says that the host's other users cannot read the file, because of
	// its mode or of a folder above it. If it does not exist, the folders decide.
	Private bool

	enclosed bool   // a folder above it keeps other users out
	asked    string // the name that it was read by
}

const othersRead, othersEnter = 0o004, 0o001

func (f File) keptFromOthers() bool {
	return f.enclosed || (f.Exists && f.Mode&othersRead == 0)
}

// Digest is the SHA-256 of the content in hex, or "" if the file does not exist.
func (f File) Digest() string {
	if !f.Exists {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(f.Content))
}

// FileChange replaces or removes a file. Its other attributes survive, and so do links to it.
type FileChange struct {
	Old     File // the write is refused if the content is no longer this
	Content []byte
	Mode    uint32
	Owner   string // as chown takes it; empty for no change

	Backup  string // if set, Old is first copied to this name in the run's folder
	Restore string // if set, this backup is put back; Content is what it holds

	Remove bool   // removes the file, or just the link if Old.Link is set
	Prune  string // with Remove, folders that become empty go too, up to and including this one
}

func (c FileChange) target() string {
	if c.Remove && c.Old.Link != "" {
		return c.Old.Link
	}
	return c.Old.Path
}

// ReadFile reads a file. That it does not exist is no error. In a plan, it is
// the file as the earlier steps will have left it.
func (r *Reader) ReadFile(ctx context.Context, name string) (File, error) {
	if name == "" || strings.ContainsAny(name, "\x00\n") || strings.HasSuffix(name, "/") || strings.HasSuffix(name, "/.") {
		return File{}, Permanent(fmt.Errorf("%q is not the path of a file", name))
	}
	if strings.HasPrefix(name, "~") {
		return File{}, Permanent(fmt.Errorf("%q starts with ~, which only a shell expands. Write the path out", name))
	}
	if !path.IsAbs(name) {
		name = "./" + name
	}
	if echo := r.echo.Swap(nil); echo != nil && echo.host == r.name && echo.asked == name {
		return echo.File, nil
	}
	output, err := r.Query(ctx, Command{Script: script(map[string]string{"path": name}, "tools", "read"), gist: "(read " + name + ")", inline: true})
	if err != nil {
		return File{}, fileError("read", name, err)
	}
	file, err := parseFile(name, output)
	if err != nil {
		return File{}, fileError("read", name, err)
	}
	r.witness.read(r.name, strings.TrimPrefix(name, "./"), file)
	return r.overlay.see(r.name, file), nil
}

func parseFile(name, output string) (File, error) {
	fields := strings.SplitN(output, "\x00", 6)
	if len(fields) != 6 {
		return File{}, errors.New("the host's answer is cut short")
	}
	file := File{Path: tidy(fields[0]), Missing: tidy(fields[1]), Exists: fields[3] != "", asked: name}
	if fields[2] != "" {
		file.Link = name
	}
	folders := fields[4]
	if file.Exists {
		var own string
		own, folders, _ = strings.Cut(folders, "\n")
		var links int
		if _, err := fmt.Sscanf(own, "%o %d %d %d %s %s", &file.Mode, &file.UID, &file.GID, &links, &file.User, &file.Group); err != nil {
			return File{}, fmt.Errorf("stat answered %q: %w", own, err)
		}
		file.Content = []byte(fields[5])
	}
	for folder := range strings.Lines(folders) {
		var mode uint32
		if _, err := fmt.Sscanf(folder, "%o", &mode); err != nil {
			return File{}, fmt.Errorf("stat answered %q: %w", folder, err)
		}
		file.enclosed = file.enclosed || mode&othersEnter == 0
	}
	file.Private = file.keptFromOthers()
	return file, nil
}

// tidy is path.Clean for an absolute path, except that ".." stays: after a folder that is missing, it cannot be resolved.
func tidy(name string) (tidied string) {
	for part := range strings.SplitSeq(name, "/") {
		if part != "" && part != "." {
			tidied += "/" + part
		}
	}
	return tidied
}

// WriteFile makes a change in one step, so that a reader sees the old file or the new.
// A file with several hard links, or one that is a mount point, is written in place instead.
func (h *Host) WriteFile(ctx context.Context, c FileChange) error {
	command := Command{Script: script(map[string]string{
		"path": c.target(), "old": c.Old.Digest(), "new": File{Exists: true, Content: c.Content}.Digest(),
		"mode": strconv.FormatUint(uint64(c.Mode), 8), "old_mode": strconv.FormatUint(uint64(c.Old.Mode), 8), "owner": c.Owner,
		"backup": c.Backup, "restore": c.Restore, "remove": flag(c.Remove), "prune": cmp.Or(c.Prune, c.Old.Missing),
	}, "tools", "write"), gist: "(write " + c.target() + ")"}
	if c.Restore == "" {
		command.Stdin = c.Content
	}
	const largestEcho = 32 << 10 // fits in a pipe, so the command ends even if nobody reads
	if c.Old.asked != "" && len(c.Content) <= largestEcho {
		// "set -e" has no force on the left of "||", so the statuses are tested apart.
		command.Script = "(\n" + command.Script + ")\nstatus=$?; [ $status = 0 ] || exit $status\n(\n" +
			script(map[string]string{"path": c.Old.asked}, "tools", "read") + ")\nprintf '\\0%s' $?"
	}
	output, err := h.Run(ctx, command)
	if err != nil {
		return fileError("write", c.target(), err)
	}
	if read, whole := strings.CutSuffix(output, "\x000"); whole {
		if file, err := parseFile(c.Old.asked, read); err == nil {
			h.echo.Store(&echo{h.name, file})
		}
	}
	return nil
}

// An echo is a file as the command that wrote it has read it back. It answers the
// task's next ReadFile, unless another command comes first, so that seeing a write done costs no round trip.
type echo struct {
	host string
	File
}

func fileError(verb, name string, err error) error {
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Stderr != "" {
		err = errors.New(strings.TrimSpace(exit.Stderr))
	} else if errors.Is(err, remote.ErrTooMuchOutput) {
		err = Permanent(errors.New("it is larger than the limit of 64 MiB. Check the path, or use a command step"))
	}
	return fmt.Errorf("cannot %s %s: %w", verb, strings.TrimPrefix(name, "./"), err)
}
