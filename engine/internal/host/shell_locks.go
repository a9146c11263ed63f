package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// systemDir is the engine's directory for root.
const systemDir = "/var/lib/migrate"

// ReplicaName is the file in a run's directory that holds a host's copy of the journal.
func ReplicaName(host string) string {
	return "journal." + url.PathEscape(host)
}

// effect says what a script does to the engine's directory.
type effect bool

const reads, writes effect = false, true

// inDir runs scripts that are about the engine's directory, and are safe to repeat.
func (s Shell) inDir(ctx context.Context, dir RunDir, does effect, values variables, files ...string) (string, error) {
	all := variables{
		"dir":          dir.Dir,
		"run":          dir.Run,
		"system":       systemDir,
		"migrate_copy": ReplicaName(dir.Host),
		"name_file":    "host." + url.PathEscape(dir.Host),
	}
	if dir.Host == playbook.Local {
		all["system"] = ""
	}
	maps.Copy(all, values)
	command := timed(script(all, files...), nil)
	command.Untimed = does == reads
	output, err := s.repeatable(ctx, command)
	switch {
	case err == nil:
		return output, nil
	case refusedWith("shut-out", err):
		return "", ErrFenced
	case refusedWith("moved", err):
		return "", ErrReplicaMoved
	case refusedWith("stranger", err):
		return "", &StrangerError{dir}
	}
	return "", fmt.Errorf("cannot use the lock in %s: %w", dir.Dir, s.explainFull(ctx, dir.Dir, err))
}

// withHolder is inDir for scripts that print a lock first, or an empty line. It also returns the other lines.
func (s Shell) withHolder(
	ctx context.Context, dir RunDir, does effect, values variables, files ...string,
) (*LockedError, []string, error) {
	output, err := s.inDir(ctx, dir, does, values, files...)
	if err != nil {
		return nil, nil, err
	}
	lines := strings.Split(strings.TrimSuffix(output, "\n"), "\n")
	if lines[0] == "" {
		return nil, lines[1:], nil
	}
	lock, file, _ := strings.Cut(lines[0], "\t")
	holder := &LockedError{File: file}
	if err := json.Unmarshal([]byte(lock), &holder.Lock); err != nil {
		return nil, lines[1:], &unreadableLockError{cmp.Or(file, dir.Dir+"/lock"), err}
	}
	return holder, lines[1:], nil
}

type unreadableLockError struct {
	file string
	err  error
}

func (e *unreadableLockError) Error() string {
	return fmt.Sprintf("the lock %s cannot be read (%v). If no run is under way, remove it", e.file, e.err)
}

// Inspect implements Conn.
func (s Shell) Inspect(ctx context.Context, dir RunDir) (Inspection, error) {
	holder, lines, err := s.withHolder(ctx, dir, reads, nil, "rival", "inspect")
	found := Inspection{Holder: holder, Bases: map[string]string{}}
	for _, line := range lines {
		if run, base, planned := strings.Cut(line, " "); planned {
			found.Bases[run] = base
		} else {
			found.Standing = append(found.Standing, run)
		}
	}
	return found, err
}

// Survey implements Conn.
func (s Shell) Survey(ctx context.Context, dir RunDir) (*Lock, []string, error) {
	holder, runs, err := s.withHolder(ctx, dir, reads, nil, "survey")
	switch {
	case errors.As(err, new(*unreadableLockError)):
		return nil, runs, nil // the replicas say enough
	case holder == nil:
		return nil, runs, err
	}
	return &holder.Lock, runs, nil
}

// Prove implements Conn.
func (s Shell) Prove(ctx context.Context, dir RunDir) error {
	_, err := s.inDir(ctx, dir, reads, variables{"known": yes(true)}, "prove")
	return err
}

// Claim implements Conn.
func (s Shell) Claim(ctx context.Context, c Claim) ([]string, error) {
	values := c.variables()
	values["token"] = c.Token
	values["revoked"] = c.Revoke
	values["files_key"] = c.FilesKey
	values["known"] = yes(c.Known)
	values["base"] = c.Base
	values["size"] = optional(c.ReplicaSize)
	locking := "unclaimed"
	if c.Lock != nil {
		lock, err := json.Marshal(c.Lock)
		if err != nil {
			return nil, err
		}
		values["holder"] = string(lock)
		locking = "claim"
	}
	files := []string{
		"prove", "rival", "tools", "attributes", "mend", "room", "identify", "keep", "unmoved", locking, "revoke",
	}
	holder, running, err := s.withHolder(ctx, c.RunDir, writes, values, files...)
	if holder != nil && holder.Run != c.Run {
		return nil, holder
	}
	return running, err
}

func optional(number *int) string {
	if number == nil {
		return ""
	}
	return strconv.Itoa(*number)
}

// Release implements Conn.
func (s Shell) Release(ctx context.Context, r Release) error {
	values := variables{
		"stands": yes(r.Stands),
		"how":    string(r.Mode),
		"token":  r.Token,
		"size":   optional(r.ReplicaSize),
	}
	_, err := s.inDir(ctx, r.RunDir, writes, values, "rival", "unmoved", "release")
	return err
}

// ReadReplica implements Conn.
func (s Shell) ReadReplica(ctx context.Context, dir RunDir) ([]byte, error) {
	output, err := s.inDir(ctx, dir, reads, nil, "copy")
	return []byte(output), err
}

// FilesKey implements Conn.
func (s Shell) FilesKey(ctx context.Context, dir RunDir) (string, error) {
	text := script(variables{"file": path.Join(dir.Path(), "files.key")}) +
		`[ ! -s "$file" ] || { read -r key <"$file" && printf %s "$key"; }`
	key, err := s.repeatable(ctx, untimed(text))
	if err != nil {
		return "", fileError("read", "the run's key", err)
	}
	return key, nil
}

func privateFile(dir RunDir, name string) variables {
	return variables{"file": path.Join(dir.Path(), "private."+name)}
}

// PutPrivate implements Conn.
func (s Shell) PutPrivate(ctx context.Context, dir RunDir, name string, content []byte) error {
	text := script(privateFile(dir, name), "private")
	_, err := s.repeatable(ctx, timed(text, content))
	return err
}

// GetPrivate implements Conn.
func (s Shell) GetPrivate(ctx context.Context, dir RunDir, name string) ([]byte, error) {
	text := script(privateFile(dir, name)) + `exec cat "$file"`
	content, err := s.repeatable(ctx, untimed(text))
	return []byte(content), err
}
