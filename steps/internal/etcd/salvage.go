package etcd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"

	"github.com/migrate/migrate/engine/kind"
)

// Salvage is the step that makes a database of all that a stopped member holds, also of what is only in its log.
// It works on a copy, so that force-new-cluster is never in the member's settings, and its data stays as it is.
type Salvage struct {
	DataDir string            `arg:"data_dir,required" doc:"Path of the member's data directory."`
	Unit    string            `arg:"unit,required" doc:"Service that runs the member. It must be stopped."`
	Tools   string            `arg:"tools,required" doc:"Directory with etcd's tools: the path output of an etcd_tools step."`
	Rivals  map[string]string `arg:"rivals" doc:"Data directories of other stopped members, by host. Their logs must not be ahead of this member's log."`

	Path string `out:"path" doc:"Path of the database. Unlike a snapshot, it has no integrity hash at its end."`

	undoing bool
}

// SalvageKind defines the step "etcd_salvage".
func SalvageKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_salvage",
		Step:  &Salvage{},
		Scope: kind.Resource,
		Summary: "Builds a database with every write in a stopped member's data, in the run's directory. The " +
			"member's data is not changed.",
		Example: toolsExample + `
step "etcd_salvage" "salvage" {
  hosts    = data.recovery.source_host
  data_dir = data.recovery.hosts[host.name].data_dir
  unit     = data.recovery.hosts[host.name].unit
  tools    = step.tools[host.name].path
}
`,
	}
}

var _ kind.Applier = (*Salvage)(nil)

// Plan implements kind.Step. The undo removes the database, because the old cluster may then take more writes.
func (s *Salvage) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	s.Path = path.Join(dir, req.ID+".db")
	s.undoing = req.Direction == kind.Rollback
	change.Reversal = "remove " + s.Path
	if s.undoing {
		change.Summary = change.Reversal
		change.Pending, err = exists(ctx, req.Host, s.Path, s.Path+".work")
		return change, err
	}
	if made, err := exists(ctx, req.Host, s.Path); made || err != nil {
		return change, err
	}
	change.Pending = true
	change.Summary = fmt.Sprintf("replay the log in a copy of %s, and keep its database as %s", s.DataDir, s.Path)
	log, err := readLog(ctx, req.Host, s.DataDir)
	if err != nil {
		return change, err
	}
	return change, requireRoom(ctx, req.Host, s.Path, log.size)
}

// salvageScript gets a frame for the copy's log. That etcd has sockets in its folder and no port, and it serves only
// once it has applied its whole log. With a quota, it could refuse some of that.
const salvageScript = `set -e
umask 077
rm -rf "$FILE.work" && mkdir -p "$FILE.work/data" && cd "$FILE.work"
trap 'kill -KILL $pid 2>/dev/null && wait $pid; cd / && rm -rf "$FILE.work"' EXIT
cp -RL "$DATA/member" data/
dd if=/dev/null of="data/member/wal/$SEGMENT" bs=1 seek="$SIZE" 2>/dev/null
cat >>"data/member/wal/$SEGMENT"
: >log
env -i ETCD_UNSUPPORTED_ARCH=arm64 "$TOOLS/etcd" --force-new-cluster --data-dir data --quota-backend-bytes -1 \
	--listen-peer-urls unix://peer:0 --listen-client-urls unix://client:0 --advertise-client-urls unix://client:0 \
	>>log 2>&1 </dev/null &
pid=$!
until grep -q 'ready to serve client requests' log; do
	kill -0 $pid 2>/dev/null || { grep -aiE 'panic|fatal|error' log | head -n 3 | cut -c -400 >&2; exit 1; }
	sleep 0.1 2>/dev/null || sleep 1
done
kill $pid
wait $pid 2>/dev/null || [ $? = 143 ]
pid=
sync data/member/snap/db && mv data/member/snap/db "$FILE" && sync "${FILE%/*}"`

// Apply implements kind.Applier.
//
// A leader acknowledges a write as soon as a majority has it, and tells the others later that it is committed.
// force-new-cluster would drop such entries, so the copy's log is first marked as committed to its end.
func (s *Salvage) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	env := map[string]string{"FILE": s.Path, "DATA": s.DataDir, "TOOLS": s.Tools}
	if s.undoing {
		return run(ctx, host, `rm -rf "$FILE" "$FILE.work"`, env)
	}
	if err := requireStopped(ctx, host.Reader, s.Unit); err != nil {
		return err
	}
	log, err := readLog(ctx, host.Reader, s.DataDir)
	if err != nil {
		return err
	}
	if err := s.requireLatest(ctx, host.Reader, log); err != nil {
		return err
	}
	env["SEGMENT"] = log.file
	env["SIZE"] = strconv.FormatInt(log.newest.Size, 10)
	_, err = host.Run(ctx, kind.Command{Script: salvageScript, Env: env, Stdin: log.newest.Commit(log.last)})
	if errors.As(err, new(*kind.ExitError)) {
		return fmt.Errorf("etcd cannot replay this member's data: %w\n"+
			"Apply again with --var survivor=HOST for another member, or with --var snapshot=FILE", err)
	}
	return err
}

// requireLatest looks again, because the members ran on after the source was chosen.
func (s *Salvage) requireLatest(ctx context.Context, host kind.Reader, own memberLog) error {
	for _, name := range slices.Sorted(maps.Keys(s.Rivals)) {
		theirs, err := readLog(ctx, host.Other(name), s.Rivals[name])
		if err == nil && theirs.last.Compare(own.last) > 0 {
			return fmt.Errorf("the log of %s has gone on to %s since the plan, and this one ends at %s. "+
				"Roll back, and apply afresh", name, theirs, own)
		}
	}
	return nil
}
