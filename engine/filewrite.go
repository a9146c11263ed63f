package engine

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"
)

// FileChange replaces or removes a file. Its other attributes survive, and so do links to it and mounts of it.
type FileChange struct {
	Old     File // the write is refused if the content, mode or owner is no longer this
	Content []byte
	Mode    uint32
	Owner   string // as chown takes it; empty for no change

	Backup  string // if set, Old is first copied to this name in the run's folder
	Restore string // if set, this backup is put back; Content is what it holds
	// Receipt, if set, is a name in the run's folder that exists only once the change has been made. See [Reader.Traces].
	Receipt string

	Remove bool   // removes the file, or just the link if Old.Link is set
	Prune  string // with Remove, folders that become empty go too, up to and including this one
	Void   string // with Remove, a receipt that goes too
}

func (c FileChange) target() string {
	if c.Remove && c.Old.Link != "" {
		return c.Old.Link
	}
	return c.Old.Path
}

// WriteFile makes a change in one step, so that a reader sees the old file or the new. A file with several hard
// links, or one that is mounted, is rewritten in place instead, and gets its old content back if that is cut short.
func (h *Host) WriteFile(ctx context.Context, c FileChange) error {
	target, note := c.target(), rand.Text()+".writing"
	if strings.Contains(target, "\n") {
		return Permanent(fmt.Errorf("cannot write %q, because its name has a line break. Rename it", target))
	}
	command := Command{Script: script(map[string]string{
		"path": target, "stage": fmt.Sprintf(".%.50s.migrate", path.Base(target)), "note": note,
		"old": c.Old.Digest(), "old_mode": octal(c.Old.Mode), "old_ids": fmt.Sprintf("%d:%d", c.Old.UID, c.Old.GID),
		"new": File{Exists: true, Content: c.Content}.Digest(), "mode": octal(c.Mode), "owner": c.Owner,
		"backup": c.Backup, "restore": c.Restore, "receipt": c.Receipt,
		"remove": flag(c.Remove), "prune": cmp.Or(c.Prune, c.Old.Missing), "void": c.Void,
	}, "tools", "attributes", "mend", "write"), gist: "(write " + target + ")"}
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
		return fileError("write", target, h.mend(ctx, note, err))
	}
	if read, whole := strings.CutSuffix(output, "\x000"); whole {
		if file, err := parseFile(c.Old.asked, read); err == nil {
			h.echo.Store(&echo{h.name, file})
		}
	}
	return nil
}

func octal(mode uint32) string { return strconv.FormatUint(uint64(mode), 8) }

// mend follows a write that was killed, and returns the error to report. One that
// fails cleans up by itself, and after a lost reply the next claim of the host does.
func (h *Host) mend(ctx context.Context, note string, cause error) error {
	const bySignal = 128
	exit, exited := errors.AsType[*ExitError](cause)
	killed := errors.Is(cause, context.DeadlineExceeded) || (exited && exit.Code > bySignal)
	if !killed || errors.Is(cause, ErrUnknownOutcome) {
		return cause
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	text := script(map[string]string{"note": note, "made": ""}, "tools", "attributes", "mend") + "note=$MIGRATE_RUN_DIR/$note; mend"
	if _, err := h.Run(ctx, Command{Script: text, gist: "(mend the file)"}); err != nil {
		return err
	}
	return cause
}

// An echo is a file as the command that wrote it has read it back. It answers the
// task's next ReadFile, unless another command comes first, so that seeing a write done costs no round trip.
type echo struct {
	host string
	File
}

// Traces is what the host knows of a [FileChange].
type Traces struct {
	Made     bool // its receipt exists
	BackedUp bool
	// Attributes lists the ACL, capabilities and extended attributes that the file
	// has now, and Written those that the change left. Both are empty unless they differ.
	Attributes, Written string
	// Twin is another name of the file that the change removed, if it has one.
	Twin string
}

// Traces asks the host about a change of the file at name, which had this Backup and Receipt.
func (r *Reader) Traces(ctx context.Context, name, backup, receipt string) (Traces, error) {
	dir, err := r.RunDir(ctx)
	if err != nil {
		return Traces{}, err
	}
	values := map[string]string{"run": dir, "path": name, "backup": backup, "receipt": receipt}
	output, err := r.Query(ctx, Command{Script: script(values, "tools", "attributes", "traces"), gist: "(look for the write of " + name + ")"})
	if err != nil {
		return Traces{}, fileError("examine", name, err)
	}
	fields := strings.Split(output, "\x00")
	if len(fields) != 6 {
		return Traces{}, fileError("examine", name, errCutShort)
	}
	traces := Traces{Made: fields[0] != "", BackedUp: fields[1] != ""}
	if r.overlay == nil || !r.overlay.touched[r.name] { // a plan cannot follow its changes from one name to another
		traces.Twin = fields[5]
	}
	// The backup speaks for the receipt if a program that lists attributes has been installed since.
	now, written, before := fields[2], fields[3], fields[4]
	asBefore := traces.BackedUp && now == before && (now != "" || written == "")
	if now != written && !asBefore && !r.overlay.mayAlter(r.name, name) {
		traces.Attributes, traces.Written = now, written
	}
	return traces, nil
}

// KeyedDigest tells one content from another within a run and on this host. It may be
// journalled, because testing a guess takes a key that only the run's folder there holds.
func (r *Reader) KeyedDigest(ctx context.Context, content []byte) (string, error) {
	key, err := r.filesKey(ctx)
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(content)
	return fmt.Sprintf("%.16x", mac.Sum(nil)), nil
}

// filesKey returns the key that seize.sh has left. Only a plan finds none, and it journals nothing.
func (r *Reader) filesKey(ctx context.Context) (string, error) {
	l, err := r.fleet.reach(ctx, r.name)
	if err != nil || r.fleet.run == noRun {
		return "", err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.filesKey != "" {
		return l.filesKey, nil
	}
	text := script(map[string]string{"file": path.Join(l.dir, r.fleet.run, "files.key")}) +
		`[ ! -s "$file" ] || { read -r key <"$file" && printf %s "$key"; }`
	l.filesKey, err = l.query(ctx, Command{Script: text, inline: true})
	if err != nil {
		return "", fileError("read", "the run's key", err)
	}
	return l.filesKey, nil
}
