package etcd

import (
	"context"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Restore is the step that makes a member's data from a snapshot, beside the data that it has.
type Restore struct {
	SourceHost    string `arg:"source_host,required" doc:"Host that has the snapshot, or local."`
	SourcePath    string `arg:"source_path,required" doc:"Path of the snapshot on source_host."`
	Size          int64  `arg:"size" doc:"Size of the snapshot in bytes, used to check for free disk space."`
	SHA256        string `arg:"sha256" doc:"SHA-256 of the snapshot, used to check that all members restore the same file."`
	SkipHashCheck bool   `arg:"skip_hash_check" doc:"Whether to accept a database with no integrity hash at its end."`

	DataDir        string   `arg:"data_dir,required" doc:"Path of the member's data directory."`
	Unit           string   `arg:"unit,required" doc:"Service that runs the member."`
	Tools          string   `arg:"tools,required" doc:"Directory with etcd's tools: the path output of an etcd_tools step."`
	InitialCluster []string `arg:"initial_cluster,required" doc:"Initial cluster: HOST=URL for each member of the new cluster."`
	BumpRevision   int64    `arg:"bump_revision" doc:"Amount to add to the revision. Earlier revisions are marked as compacted, which ends old watches."`

	Path string `out:"path" doc:"Path of the restored data, for the replacement argument of an etcd_empty_data step."`

	env     map[string]string
	undoing bool
}

// RestoreKind defines the step "etcd_restore".
func RestoreKind() kind.Kind {
	return kind.Kind{
		Name:  "etcd_restore",
		Step:  &Restore{BumpRevision: 1_000_000_000},
		Scope: kind.Resource,
		Summary: "Restores a snapshot as the data of a member of a new cluster, in a directory next to the member's " +
			"current data. The cluster token is `migrate-` followed by the name of the run.",
		Example: toolsExample + `
step "etcd_restore" "restore" {
  hosts           = group.etcd
  source_host     = "local"
  source_path     = "backup.db"
  data_dir        = data.recovery.hosts[host.name].data_dir
  unit            = data.recovery.hosts[host.name].unit
  tools           = step.tools[host.name].path
  initial_cluster = data.recovery.initial_cluster
}
`,
	}
}

var _ kind.Applier = (*Restore)(nil)

// Plan implements kind.Step.
func (r *Restore) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return change, err
	}
	staging := path.Join(r.DataDir, "restored-"+req.Run)
	mark := path.Join(dir, req.ID+".restored")
	r.Path = path.Join(staging, "member")
	r.env = map[string]string{"DATA": r.DataDir, "STAGING": staging, "MARK": mark, "TOKEN": "migrate-" + req.Run}
	r.undoing = req.Direction == kind.Rollback
	change.Reversal = "remove " + staging
	if r.undoing {
		change.Summary = change.Reversal
		change.Pending, err = exists(ctx, req.Host, staging, staging+".db", staging+".db.part", mark)
		return change, err
	}
	if made, err := exists(ctx, req.Host, mark); made || err != nil {
		return change, err
	}
	change.Pending = true
	change.Summary = fmt.Sprintf("restore %s from %s into %s, for a new cluster", r.SourcePath, r.SourceHost, staging)
	change.Diff = []kind.Difference{{Key: "members", After: new(strings.Join(r.InitialCluster, ","))}}
	if r.BumpRevision > 0 {
		change.Diff = append(change.Diff, kind.Difference{Key: "revision", After: new(fmt.Sprint("+", r.BumpRevision))})
	}
	return change, requireRoom(ctx, req.Host, staging, 2*r.Size)
}

// A data folder that is missing, as on a new disk, is made for the unit's user.
const prepareScript = `set -e
rm -rf "$STAGING" "$STAGING.db"
[ ! -d "$DATA" ] || exit 0
mkdir -p "$DATA" && chmod 700 "$DATA"
case $UNIT in *.service) user=$(systemctl show --property=User -- "$UNIT") ;; *) user= ;; esac
[ -z "${user#User=}" ] || chown "${user#User=}:" "$DATA"`

const restoreSnapshotScript = `set -e
umask 077
trap 'rm -f "$STAGING.db"' EXIT
sum=$(sha256sum <"$FILE")
[ "${SHA256:-${sum%% *}}" = "${sum%% *}" ] || { echo "the snapshot has changed since the plan" >&2; exit 1; }
tool=$TOOLS/etcdutl
[ -e "$tool" ] || tool=$TOOLS/etcdctl
restore() { env -i ETCDCTL_API=3 "$tool" snapshot restore "$@"; }
set -- "$FILE" --data-dir "$STAGING" --name "$NAME" --initial-cluster "$CLUSTER" --initial-cluster-token "$TOKEN" \
	--initial-advertise-peer-urls "$URLS" --skip-hash-check="$SKIP"
[ "$BUMP" = 0 ] || set -- "$@" --bump-revision "$BUMP" --mark-compacted
output=$(restore "$@" 2>&1) || { printf '%s\n' "$output" | grep -aiE '^error|panic|fatal' | cut -c -400 >&2; exit 1; }
like=$DATA/member
[ -e "$like" ] || like=$DATA
chown -R "$(stat -L -c %u:%g "$like")" "$STAGING"
sync
: >"$MARK" && sync "${MARK%/*}"`

// Apply implements kind.Applier.
func (r *Restore) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if r.undoing {
		return run(ctx, host, `rm -rf "$MARK" "$STAGING" "$STAGING.db" "$STAGING.db.part"`, r.env)
	}
	var urls []string
	for _, pair := range r.InitialCluster {
		if url, own := strings.CutPrefix(pair, host.Name()+"="); own {
			urls = append(urls, url)
		}
	}
	maps.Copy(r.env, map[string]string{
		"FILE":    r.SourcePath,
		"SHA256":  r.SHA256,
		"SKIP":    strconv.FormatBool(r.SkipHashCheck),
		"UNIT":    r.Unit,
		"TOOLS":   r.Tools,
		"NAME":    host.Name(),
		"URLS":    strings.Join(urls, ","),
		"CLUSTER": strings.Join(r.InitialCluster, ","),
		"BUMP":    strconv.FormatInt(r.BumpRevision, 10),
	})
	if err := run(ctx, host, prepareScript, r.env); err != nil {
		return err
	}
	if r.SourceHost != host.Name() {
		r.env["FILE"] = r.env["STAGING"] + ".db"
		source := openRemote(ctx, host.Other(r.SourceHost), r.SourcePath)
		if err := upload(ctx, host, r.env["FILE"], inPieces(source)); err != nil {
			return fmt.Errorf("cannot copy %s from %s: %w", r.SourcePath, r.SourceHost, err)
		}
	}
	return run(ctx, host, restoreSnapshotScript, r.env)
}
