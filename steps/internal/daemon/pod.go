package daemon

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/undo"
)

// pod is a static pod, by the path of its manifest. It is observed through /proc,
// because the API may be down with it, and a host need not have crictl.
type pod string

func (p pod) String() string { return PodPrefix + string(p) }

func (p pod) Advice() Advice {
	name := shell.Word(strings.TrimSuffix(path.Base(string(p)), path.Ext(string(p))))
	return Advice{
		Start: fmt.Sprintf("{ [ -e %s ] || mv %s %[1]s; } && systemctl restart kubelet", shell.Word(string(p)),
			shell.Word(p.idle())),
		Stop: "mv " + shell.Word(string(p)) + " " + shell.Word(p.idle()),
		Restart: fmt.Sprintf("crictl ps -q --label io.kubernetes.pod.namespace=kube-system --name ^%s$ | xargs "+
			"crictl stop", name),
		Show: "cat " + shell.Word(string(p)),
		Log:  fmt.Sprintf(`tail -n 3 "$(ls -t /var/log/pods/*/%s/*.log | head -n 1)"`, name),
	}
}

// The kubelet mounts a file from the pod's directory into each container. Only a static pod's UID has no dashes.
const locatePod = `
set --
for group in $(grep -l kubepods /proc/[0-9]*/cgroup 2>/dev/null); do set -- "$@" "${group%/*}/mountinfo"; done
found=$(for mounts in $(grep -lF "/containers/$CONTAINER/" "$@" /dev/null); do
	process=${mounts%/*}
	uid=$(sed -n "s|.*/pods/\([0-9a-f]\{32\}\)/containers/$CONTAINER/.*|\1|p" "$process/mountinfo") &&
		[ -n "$uid" ] || continue
	stat=$(cat "$process/stat") && set -- ${stat##*) } && echo "${20} ${process#/proc/}" $uid
done 2>/dev/null | sort -n | head -n 1)
set -- $found
started=$1 pid=$2 uid=$3`

func (p pod) locate(ctx context.Context, host kind.Reader) (kind.Command, error) {
	m, err := p.read(ctx, host)
	if errors.Is(err, fs.ErrNotExist) {
		return kind.Command{Script: "pid="}, nil
	} else if err != nil {
		return kind.Command{}, err
	}
	return kind.Command{Script: locatePod, Env: map[string]string{"CONTAINER": m.Spec.Containers[0].Name}}, nil
}

// podObservation is the pod as a Plan found it.
type podObservation struct {
	Wanted   bool   `json:"wanted"`   // the kubelet has its manifest
	Manifest string `json:"manifest"` // the meaning of that
	UID      string `json:"uid"`      // which differs for each manifest
	Process  string `json:"process"`

	args []string
}

func (p pod) look(ctx context.Context, host kind.Reader, m manifest) (podObservation, error) {
	seen := podObservation{Wanted: !m.stopped, Manifest: m.meaning}
	output, err := WithProcess(ctx, host, p, `echo "$pid@$started $uid"; cat "/proc/$pid/cmdline" 2>/dev/null || true`)
	if errors.Is(err, ErrNotRunning) {
		return seen, nil
	}
	identity, args, _ := strings.Cut(output, "\n")
	seen.Process, seen.UID, _ = strings.Cut(identity, " ")
	seen.args = strings.Split(args, "\x00")
	return seen, err
}

const (
	stopPodScript  = `[ ! -e "$MANIFEST" ] || mv "$MANIFEST" "$IDLE"`
	startPodScript = `[ -e "$MANIFEST" ] || mv "$IDLE" "$MANIFEST"`
	killPodScript  = `kill "$PID" || true`
)

func (p pod) Plan(ctx context.Context, req kind.Request, goal Goal) (change kind.Change, err error) {
	// The edits that it restarts on may make the manifest, or their undoing remove it.
	m, err := p.read(ctx, req.Host)
	if err != nil && (!errors.Is(err, fs.ErrNotExist) || (req.PendingRestart == nil && req.Direction == kind.Forward)) {
		return change, err
	}
	now, err := p.look(ctx, req.Host, m)
	first, firstErr := undo.Decode[podObservation](req.Prior)
	before, beforeErr := undo.Decode[podObservation](req.PendingRestart)
	if err := errors.Join(err, firstErr, beforeErr); err != nil {
		return change, err
	}
	if req.Direction == kind.Rollback {
		goal.Run = first.Wanted
	}
	seen := now
	if goal.Requested { // so no Plan from before any edits has noted the process that must go
		if req.Attempt != nil {
			seen, err = undo.Decode[podObservation](req.Attempt)
		}
		if err != nil {
			return change, err
		}
		before = seen
	}

	// For a changed manifest the kubelet replaces the pod, and the old one answers for some seconds more.
	// If an edit is undone before it has had an effect, there is no telling whether it is about to, so we restart.
	replaced := now.Manifest != before.Manifest && (req.Direction == kind.Forward || before.Process != first.Process)
	stale := req.PendingRestart != nil && ((req.PendingRestart.Undo == nil && !goal.Requested) ||
		now.Process == before.Process || (replaced && now.UID == before.UID))

	var verb, state string
	work := kind.Command{Env: map[string]string{"MANIFEST": string(p), "IDLE": p.idle()}}
	switch {
	case !goal.Run && (now.Wanted || now.Process != ""):
		verb = "stop"
		state = "it still runs"
		work.Script = stopPodScript
	case !goal.Run:
		return change, nil
	case !now.Wanted:
		verb = "start"
		state = "it has no manifest"
		work.Script = startPodScript
	case now.Process == "":
		verb = "restart"
		state = "no container runs"
	case stale && !replaced:
		work.Env["PID"], _, _ = strings.Cut(now.Process, "@")
		verb = "restart"
		state = "the old container still runs"
		work.Script = killPodScript
	case stale || !m.runsAs(now.args):
		verb = "restart"
		state = "the old container still runs"
	case stoppedByPlan(req, p):
		change.BringsIn, err = p.Audit(ctx, req)
		return change, err
	case req.PendingRestart == nil && req.Attempt == nil:
		return change, nil
	default:
		verb = "restart"
		state = unready(ctx, req.Host, m.probeURL(req.PendingRestart != nil))
		if state == "" {
			return change, nil
		}
	}
	change = kind.Change{
		Pending:  true,
		Disrupts: verb != "start",
		Summary:  verb + " " + p.String(),
		Reversal: reversal(now.Wanted, goal.Run) + " " + p.String(),
	}
	if work.Script != "" { // otherwise the kubelet does it
		change.Work = []kind.Operation{work}
	}
	if req.Attempt != nil {
		// A container that crashes cannot be told from one that the kubelet has yet to start, except by its log.
		if goal.Run && now.Process == "" {
			state += logOf(ctx, req.Host, p)
		}
		change.Summary += " (" + state + ")"
	}
	if req.Own != nil && goal.Run {
		change.BringsIn, err = p.Audit(ctx, req)
		if err != nil {
			return change, err
		}
	}
	change.Undo, err = undo.Encode(seen)
	return change, err
}

func (p pod) stoppedBy(command kind.Command) bool {
	return command.Script == stopPodScript && command.Env["MANIFEST"] == string(p)
}

// unready says why the container does not pass its own probe.
func unready(ctx context.Context, host kind.Reader, url string) string {
	if url == "" {
		return ""
	}
	status, _, err := dial.Get(ctx, host, &tls.Config{InsecureSkipVerify: true}, url, nil) // as the kubelet asks
	if err != nil {
		return "the new container does not serve: " + err.Error()
	} else if status >= http.StatusBadRequest {
		return fmt.Sprintf("the new container answers %d at %s", status, url)
	}
	return ""
}
