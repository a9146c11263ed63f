package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/internal/sshconn"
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
	if file.Private {
		r.fleet.secrets.sawPrivateFile(file.Content)
	}
	r.witness.read(r.name, strings.TrimPrefix(name, "./"), file)
	return r.overlay.see(r.name, file), nil
}

var errCutShort = errors.New("the host's answer is cut short")

func parseFile(name, output string) (File, error) {
	fields := strings.SplitN(output, "\x00", 6)
	if len(fields) != 6 {
		return File{}, errCutShort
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

func fileError(verb, name string, err error) error {
	if exit, ok := errors.AsType[*ExitError](err); ok && exit.Stderr != "" {
		said := strings.TrimSpace(exit.Stderr)
		if strings.Contains(said, noSpace) {
			said += ". The disk is full. Free some space on it, and try again"
		}
		err = errors.New(said)
	} else if errors.Is(err, sshconn.ErrTooMuchOutput) {
		err = Permanent(errors.New("it is larger than the limit of 64 MiB. Check the path, or use a command step"))
	}
	return fmt.Errorf("cannot %s %s: %w", verb, strings.TrimPrefix(name, "./"), err)
}
