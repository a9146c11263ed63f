package daemon

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/undo"
)

// docker is a container, by its name.
type docker string

func (d docker) String() string { return DockerPrefix + string(d) }

func (d docker) Advice() Advice {
	name := shell.Word(string(d))
	return Advice{
		Start: "docker restart " + name, Restart: "docker restart --time 60 " + name,
		Stop: "docker update --restart=no " + name + " && docker stop " + name,
		Log:  "docker logs --tail 10 " + name, Show: "docker container inspect " + name,
	}
}

func (d docker) locate(context.Context, kind.Reader) (kind.Command, error) {
	return kind.Command{
		Script: `pid=$(docker container inspect --format '{{.State.Pid}}' "$NAME" 2>/dev/null)`,
		Env:    map[string]string{"NAME": string(d)},
	}, nil
}

// dockerObservation is a container as a Plan found it.
type dockerObservation struct {
	ID      string `json:"id"`
	Words   string `json:"words"`           // a digest of its command line
	Image   string `json:"image,omitempty"` // its ID
	Policy  string `json:"policy"`
	Running bool   `json:"running"`
	Started string `json:"started"`
}

type dockerUndo struct {
	First  dockerObservation `json:"first"`
	Latest dockerObservation `json:"latest"` // when the attempt began
}

// dockerScript can be cut off anywhere, and run again. Docker's command line cannot create a container from
// a description, so that goes to its API, on a connection that must stay open until the answer.
// A container that is set aside must lose its policy, or it would start with Docker.
const dockerScript = `set -e
has() { [ -n "$1" ] && docker container inspect "$1" >/dev/null 2>&1; }
halt() { docker update --restart=no "$1" && docker stop --time 60 "$1"; }
create() {
	rm -f "$STEM.pipe" && mkfifo "$STEM.pipe"
	docker system dial-stdio <"$STEM.pipe" >"$STEM.answer" &
	{
		printf 'POST /containers/create?name=%s HTTP/1.1\r\nHost: docker\r\nConnection: close\r\n' "$NEXT"
		printf 'Content-Type: application/json\r\nContent-Length: %d\r\n\r\n' "$(wc -c <"$1")"
		cat "$1"
		wait $! || true
	} >"$STEM.pipe"
	has "$NEXT" || { echo "Docker did not create the container: $(tail -n 1 "$STEM.answer")" >&2 && exit 1; }
	rm -f "$STEM.pipe" "$STEM.answer"
	docker container inspect --format '{{.Id}}' "$NEXT" >>"$OURS"
}
! has "$NEXT" || docker rm "$NEXT"
[ -z "$SUSPENDED" ] || echo "$SUSPENDED" >"$DRAFT.policy"
case $VERB in
recreate)
	create "$DRAFT" && echo "$FIRST" >>"$OURS"
	if has "$NAME"; then
		[ -e "$STEM.json" ] || { cat >"$STEM.new" && mv "$STEM.new" "$STEM.json"; }
		halt "$NAME" && docker rename "$NAME" "$KEPT"
	fi
	docker rename "$NEXT" "$NAME"
	;;
restore | remove)
	[ "$VERB" = remove ] || has "$FIRST" || { FIRST=$NEXT && create "$STEM.json"; }
	! has "$NAME" || { halt "$NAME" && docker rm "$NAME"; }
	[ "$VERB" = restore ] || exit 0
	docker rename "$FIRST" "$NAME"
	;;
restart | stop) halt "$NAME" ;;
esac
docker update --restart="$POLICY" "$NAME"
[ -z "$RUN" ] || docker start "$NAME"`

func (d docker) Plan(ctx context.Context, req kind.Request, goal Goal) (change kind.Change, err error) {
	found, err := d.inspect(ctx, req.Host)
	draft, wanted, draftErr := d.draft(ctx, req.Host)
	record, priorErr := undo.Decode[dockerUndo](req.Prior)
	attempt, attemptErr := undo.Decode[dockerUndo](req.Attempt)
	if err := errors.Join(err, draftErr, priorErr, attemptErr); err != nil {
		return change, err
	}
	ours, err := req.Host.ReadFile(ctx, draft.Path+".ids") // of the containers that this run has made or replaced
	if err != nil {
		return change, err
	}
	suspended, err := req.Host.ReadFile(ctx, draft.Path+".policy") // which an earlier step has taken away, to stop it
	if err != nil {
		return change, err
	}
	foreign := !strings.Contains(string(ours.Content), found.ID)
	var now dockerObservation
	if found.ID != "" {
		now = dockerObservation{
			ID: found.ID, Words: found.spec.words(), Image: found.Image, Policy: found.spec.policy(),
			Running: found.State.Status == "running", Started: found.State.StartedAt,
		}
	}
	record.Latest = now
	if req.Prior == nil {
		record.First = now
	}
	stale := req.PendingRestart != nil
	if req.Attempt != nil {
		record.Latest = attempt.Latest
		stale = stale && now.Started == attempt.Latest.Started
	}

	var verb string
	policy := record.First.Policy
	kept := fmt.Sprintf("%s-before-%s-%s", string(d), req.Run, req.ID)
	switch {
	case req.Direction == kind.Rollback:
		goal.Run = record.First.Running
		stale = stale && now.Started != record.First.Started
		verb, err = d.rollbackVerb(record.First, now, foreign && !req.Force)
		if err != nil {
			return change, err
		}
	case !goal.Run:
		policy = "no"
	case draft.Exists && ours.Exists && foreign && req.Prior == nil:
		return change, kind.Permanent(fmt.Errorf("someone else has replaced %s since this run did, "+
			"and going on would undo that. Run migrate abandon, and apply afresh", d))
	case draft.Exists && (wanted.words() != now.Words || (wanted.Image != found.tag && wanted.Image != found.Image)):
		if mode := wanted.HostConfig.NetworkMode; mode != "host" || wanted.HostConfig.AutoRemove {
			return change, kind.Permanent(fmt.Errorf("%s cannot be recreated: that needs a container on the host's "+
				"network, and one without --rm", d))
		}
		verb = "recreate"
		policy = wanted.policy()
	case draft.Exists:
		policy = wanted.policy()
	case now.ID == "":
		return change, d.missing()
	case policy == "no" && suspended.Exists:
		policy = strings.TrimSpace(string(suspended.Content))
	}
	switch {
	case verb != "" || now.ID == "":
	case !goal.Run && found.State.Running:
		verb = "stop"
	case goal.Run && !now.Running:
		verb = "start"
	case goal.Run && stale:
		verb = "restart"
	case policy != now.Policy:
		verb = "set the restart policy of"
	}
	var bringsIn []kind.Unplanned
	acts := verb != "" && !strings.HasPrefix(verb, "set")
	if req.Own != nil && goal.Run && (acts || stoppedByPlan(req, d)) {
		bringsIn, err = d.Audit(ctx, req)
		if err != nil {
			return change, err
		}
	}
	if verb == "" {
		return kind.Change{BringsIn: bringsIn}, nil
	}

	change = kind.Change{
		Pending: true, Disrupts: verb == "stop" || (now.Running && acts), BringsIn: bringsIn,
		Summary: verb + " " + d.String(), Reversal: reversal(record.First.Running, goal.Run) + " " + d.String(),
	}
	if verb == "recreate" && record.First.ID != "" {
		change.Summary += ", and keep the old container"
		change.Reversal = "bring back the old container of " + d.String()
	}
	if req.Attempt != nil && verb == "start" && !goal.ToleratesCrashes {
		change.Stuck = d.String() + " did not start" + logOf(ctx, req.Host, d)
	}
	env := map[string]string{
		"VERB":   verb,
		"NAME":   string(d),
		"NEXT":   string(d) + "-next-" + req.Run,
		"KEPT":   kept,
		"FIRST":  record.First.ID,
		"POLICY": policy,
		"RUN":    map[bool]string{true: "yes"}[goal.Run],
		"DRAFT":  draft.Path,
		"OURS":   ours.Path,
		"STEM":   path.Join(path.Dir(draft.Path), req.ID),
	}
	env["SUSPENDED"] = ""
	if !goal.Run && req.Direction == kind.Forward && record.First.Policy != "no" {
		env["SUSPENDED"] = record.First.Policy
	}
	change.Work = []kind.Operation{kind.Command{Script: dockerScript, Stdin: found.text, Env: env}}
	change.Undo, err = undo.Encode(record)
	return change, err
}

func (d docker) stoppedBy(command kind.Command) bool {
	return command.Script == dockerScript && command.Env["VERB"] == "stop" && command.Env["NAME"] == string(d)
}

// rollbackVerb is the verb that brings back the first container, if another has its place.
func (d docker) rollbackVerb(first, now dockerObservation, conflict bool) (string, error) {
	switch {
	case now.Words == first.Words && (first.Image == "" || now.Image == first.Image):
		return "", nil
	case conflict:
		return "", kind.Permanent(&kind.ConflictError{Subject: d.String()})
	case first.ID == "":
		return "remove", nil
	}
	return "restore", nil
}
