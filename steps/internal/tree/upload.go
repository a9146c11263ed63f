package tree

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"os"
	"path"
	"strconv"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Upload gives a file on a host the bytes of one on the controller.
type Upload struct {
	Path, Source string
	Mode         *files.Mode
	Owner        string
	// InMemory is the size up to which it is written as any other file is, with all that the engine does for those.
	// A larger one is streamed, or refused if it MustFit.
	InMemory int64
	MustFit  bool
	Sources  *Sources

	source  Source
	private bool
}

// Plan is that of the step.
func (u *Upload) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if req.Direction == kind.Rollback {
		streamed, err := undo.Plan[Node](ctx, req, u.Path, u)
		if err != nil || streamed.Pending {
			return streamed, err
		}
		return files.Plan(ctx, req, nil)
	}
	u.source, err = u.Sources.Find(req.Folder, u.Source)
	if err != nil {
		return change, kind.Permanent(err)
	}
	u.private = u.source.Private || req.Sensitive
	old, err := question{path: u.Path, follow: true}.ask(ctx, req.Host)
	wasStreamed := req.Prior != nil && req.Prior.Undo == nil
	switch {
	case err != nil:
		return change, err
	case max(old.Size, u.source.Size) <= u.InMemory && !wasStreamed:
		return files.Plan(ctx, req, func() ([]files.Edit, error) { return u.edit(ctx, req.Host) })
	case u.MustFit:
		return change, kind.Permanent(fmt.Errorf("validate takes a file of at most %d MiB. "+
			"Remove it, and follow this step with a check", u.InMemory>>20))
	}
	return undo.Plan[Node](ctx, req, u.Path, u)
}

func (u *Upload) edit(ctx context.Context, host kind.Reader) ([]files.Edit, error) {
	old, err := host.ReadFile(ctx, u.Path)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(u.source.Path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the source: %w", err)
	}
	write := files.Edit{Old: old, Content: content, Mode: (*uint32)(u.Mode), Owner: u.Owner, Private: u.private}
	digest := kind.File{Exists: true, Content: content}.Digest()
	if digest == old.Digest() {
		return []files.Edit{write}, nil
	}
	size := edit.Change{Key: "size", After: new(bytes(int64(len(content))))}
	sum := edit.Change{Key: "sha256", After: &digest}
	if old.Exists {
		size.Before = new(bytes(int64(len(old.Content))))
		sum.Before = new(old.Digest())
	}
	write.Keys = []edit.Change{size, sum}
	// The digest of a short secret would let it be guessed.
	write.Asked = map[string]string{"size": *size.After, "sha256": "that of " + u.Source}
	return []files.Edit{write}, nil
}

func bytes(size int64) string {
	return strconv.FormatInt(size, 10) + " bytes"
}

// Look implements undo.Setting.
func (u *Upload) Look(ctx context.Context, req kind.Request) (Node, error) {
	return question{path: u.Path, owner: u.Owner, follow: true, digest: true}.ask(ctx, req.Host)
}

// Want implements undo.Setting.
func (u *Upload) Want(now Node) (Node, error) {
	if now.Type != nothing && now.Type != regular {
		return now, notYet(fmt.Sprintf("%s is a %s. Give the path of the file itself", u.Path, now.Type))
	}
	now.Type = regular
	now.Size = u.source.Size
	now.SHA256 = u.source.SHA256
	if u.private {
		now.Mode = cmp.Or(now.Mode, "0600")
	}
	now.Mode = cmp.Or(now.Mode, "0644")
	return now.with(u.Mode, u.Owner)
}

var (
	//go:embed swap.sh
	swapScript string
	//go:embed swap_back.sh
	swapBackScript string
)

const (
	startDraft = `make_parents "$NODE"; rm -f "$DRAFT"; umask 077; : >"$DRAFT"`
	copyDraft  = startDraft + `; cat "$NODE" >"$DRAFT"`
)

// Move implements undo.Setting.
func (u *Upload) Move(req kind.Request, dir string, from, to Node) kind.Change {
	diff := differences(from, to)
	if from.SHA256 != to.SHA256 {
		diff.Add(to.Path, "size", from.sizeInWords(), to.sizeInWords())
		diff.Add(to.Path, "sha256", from.SHA256, to.SHA256)
	}
	kept := from
	if req.Direction == kind.Rollback {
		kept = to
	}
	env := to.env(map[string]string{
		"DRAFT":  draftOf(req, to.Path),
		"BACKUP": path.Join(dir, req.ID+".before."+kept.SHA256),
		"SUM":    to.SHA256,
		"STAMP":  from.stamp,
	})
	change := kind.Change{Summary: "send " + u.Source + " to " + to.Path, Diff: diff}
	switch {
	case req.Direction == kind.Rollback:
		change.Summary = "restore " + to.Path
		if to.Type == nothing {
			change.Summary = "remove " + to.Path
		}
		env["KEEP"] = fmt.Sprint(req.Force)
		env["UNFINISHED"] = fmt.Sprint(req.Phase == kind.Begun)
		env["DIFFERS"] = fmt.Sprint(len(diff) > 0)
		change.Work = []kind.Operation{script(swapBackScript, env)}
	case from.SHA256 == to.SHA256:
		change.Summary = "change the mode or owner of " + to.Path
		change.Work = []kind.Operation{script(copyDraft, env), script(swapScript, env)}
	default:
		change.Work = []kind.Operation{script(startDraft, env), u.send(env["DRAFT"]), script(swapScript, env)}
	}
	return change
}

func (n Node) sizeInWords() string {
	if n.Type == nothing {
		return ""
	}
	return bytes(n.Size)
}

func (u *Upload) send(draft string) kind.Stream {
	return func(run func(kind.Command) error) error {
		return u.source.eachPiece(func(piece []byte) error {
			return run(kind.Command{Script: `cat >>"$DRAFT"`, Env: map[string]string{"DRAFT": draft}, Stdin: piece})
		})
	}
}
