package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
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

// inDir runs a script that is about the engine's directory, and is safe to repeat.
func (s Shell) inDir(ctx context.Context, dir RunDir, does effect, text string) (string, error) {
	return s.inDirWithInput(ctx, dir, does, text, nil)
}

func (s Shell) inDirWithInput(ctx context.Context, dir RunDir, does effect, text string, stdin []byte) (string, error) {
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
	command := timed(script(all)+text, stdin)
	command.Untimed = does == reads
	output, err := s.repeatable(ctx, command)
	switch {
	case err == nil:
		return output, nil
	case refusedWith("shut-out", err):
		return "", ErrFenced
	case refusedWith("moved", err):
		return "", ErrReplicaMoved
	case refusedWith("busy", err):
		return "", ErrBusy
	case refusedWith("held", err):
		return "", ErrHeld
	case refusedWith("pruned", err):
		return "", ErrPruned
	case refusedWith("stranger", err):
		return "", &StrangerError{dir}
	}
	return "", fmt.Errorf("cannot use the lock in %s: %w", dir.Dir, s.explainFull(ctx, dir.Dir, err))
}

// parseHolder is for a script that prints a lock first, or an empty line. It also returns the other lines.
func parseHolder(dir RunDir, output string) (*LockedError, []string, error) {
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
	output, err := s.inDir(ctx, dir, reads, script(nil, "rival", "inspect"))
	if err != nil {
		return Inspection{}, err
	}
	return parseInspection(dir, output)
}

// inspection is the script that makes one a part of another answer. rival.sh must have run.
func (l looker) inspection() string {
	return l.begin("inspection") + "(" + script(nil, "inspect") + ") 2>/dev/null && " + l.begin("inspected") + "true\n"
}

// inspected returns nil if that part has failed, and leaves it to a request of its own to say why.
func inspected(parts map[string]string) *Inspection {
	found, err := parseInspection(RunDir{}, strings.Clone(parts["inspection"]))
	if _, whole := parts["inspected"]; err != nil || !whole {
		return nil
	}
	return &found
}

func parseInspection(dir RunDir, output string) (Inspection, error) {
	holder, lines, err := parseHolder(dir, output)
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
	output, err := s.inDir(ctx, dir, reads, script(nil, "survey"))
	if err != nil {
		return nil, nil, err
	}
	holder, runs, err := parseHolder(dir, output)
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
	_, err := s.inDir(ctx, dir, reads, script(variables{"known": yes(true)}, "prove"))
	return err
}

// Claim implements Conn.
func (s Shell) Claim(ctx context.Context, c Claim) (Claimed, error) {
	values, records := c.variables()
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
			return Claimed{}, err
		}
		values["holder"] = string(lock)
		locking = "claim"
	}
	files := []string{
		"prove", "rival", "tools", "attributes", "mend", "room", "identify", "running", "keep", "unmoved", locking,
		"revoke",
	}
	text := "migrate_start=$PWD\n" + script(values, files...)
	l := newLooker(c.Then)
	if c.Lock != nil {
		text += l.begin("key") + `read -r key <files.key && printf %s "$key"` + "\n" +
			"(\nset +e\ncd \"$migrate_start\" || exit\n" + l.inspection() + l.following() + ") || :\n"
	}
	output, err := s.inDirWithInput(ctx, c.RunDir, writes, text, records)
	if err != nil {
		return Claimed{}, err
	}
	lines, parts := l.split(output)
	holder, running, err := parseHolder(c.RunDir, lines)
	if holder != nil && holder.Run != c.Run {
		return Claimed{}, holder
	}
	return Claimed{running, strings.Clone(parts["key"]), inspected(parts), l.parse(parts)}, err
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
	_, err := s.inDir(ctx, r.RunDir, writes, script(values, "rival", "identify", "running", "unmoved", "release"))
	return err
}

// Holdings implements Conn.
func (s Shell) Holdings(ctx context.Context, dir RunDir) (map[string]int64, error) {
	output, err := s.inDir(ctx, dir, reads, script(nil, "holdings"))
	sizes := map[string]int64{}
	for line := range strings.Lines(output) {
		size, run, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if kib, err := strconv.ParseInt(size, 10, 64); err == nil {
			sizes[run] = kib << 10
		}
	}
	return sizes, err
}

// Prune implements Conn.
func (s Shell) Prune(ctx context.Context, dir RunDir) error {
	_, err := s.inDir(ctx, dir, writes, script(nil, "prune"))
	return err
}

// ReadReplica implements Conn.
func (s Shell) ReadReplica(ctx context.Context, dir RunDir) ([]byte, error) {
	output, err := s.inDir(ctx, dir, reads, script(nil, "copy"))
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
