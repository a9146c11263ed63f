package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/undo"
)

// compose is a service of Docker Compose. Its file is edited and Compose makes the container again,
// so that the next "up" changes nothing.
type compose struct{ project, service, file string }

func parseCompose(name string) (c compose) {
	var rest string
	c.project, rest, _ = strings.Cut(name, ":")
	c.service, c.file, _ = strings.Cut(rest, ":")
	return c
}

func (c compose) String() string { return ComposePrefix + c.project + ":" + c.service + ":" + c.file }

func (c compose) Advice() Advice {
	command := fmt.Sprintf("docker compose --project-name %s --file %s ", shell.Word(c.project), shell.Word(c.file))
	service := shell.Word(c.service)
	return Advice{
		Start:   command + "up --detach --no-deps " + service,
		Restart: command + "restart --timeout 60 " + service,
		Stop:    command + "stop " + service,
		Log:     command + "logs --tail 10 " + service,
		Show:    "cat " + shell.Word(c.file),
	}
}

// findService sets id to the service's container, or to nothing.
const findService = `
id=$(docker ps --all --quiet --no-trunc --latest --filter "label=com.docker.compose.project=$PROJECT" \
	--filter "label=com.docker.compose.service=$SERVICE" --filter label=com.docker.compose.oneoff=False) || exit
`

func (c compose) command(script string) kind.Command {
	return kind.Command{
		Script: findService + script,
		Env:    map[string]string{"PROJECT": c.project, "SERVICE": c.service, "FILE": c.file},
	}
}

func (c compose) locate(context.Context, kind.Reader) (kind.Command, error) {
	return c.command(`pid=$(docker container inspect --format '{{.State.Pid}}' "$id" 2>/dev/null)`), nil
}

// inspect returns the zero value if the service has no container.
func (c compose) inspect(ctx context.Context, host kind.Reader) (inspection, error) {
	output, err := host.Query(ctx, c.command(`[ -n "$id" ] || exec echo "[]"; docker container inspect "$id"`))
	if err != nil {
		return inspection{}, fmt.Errorf("cannot ask Docker about %s: %w", c, err)
	}
	return parseInspection(output)
}

// composeObservation is the service as a Plan found it.
type composeObservation struct {
	Running bool   `json:"running"`
	Started string `json:"started"`
}

// A container that is stopped must lose its policy, or it would start with Docker.
const (
	composeStop  = `[ -z "$id" ] || { docker update --restart=no "$id" && docker stop --time 60 "$id"; }`
	composeStart = enterProject + `"$@" up --detach --no-deps --force-recreate --timeout 60 "$SERVICE"`

	enterProject = `
if docker compose version >/dev/null 2>&1; then set -- docker compose; else set -- docker-compose; fi
set -- "$@" --project-name "$PROJECT" --file "$FILE"
cd "${FILE%/*}/" || exit
`
	// The hash that some releases print leaves out env_file, so a dry run has the last word.
	composeDiffers = enterProject + `
hash=$(docker container inspect --format '{{index .Config.Labels "com.docker.compose.config-hash"}}' "$id")
[ "$("$@" config --hash "$SERVICE" 2>/dev/null)" = "$SERVICE $hash" ] ||
	"$@" --dry-run up --detach --no-deps "$SERVICE" 2>&1 | grep -q ' Running' ||
	echo "$FILE does not by itself describe the container that runs. Put any variable that it was brought up with" \
		"into .env beside it, and bring it up from that folder"`
)

func (c compose) Plan(ctx context.Context, req kind.Request, goal Goal) (change kind.Change, err error) {
	found, err := c.inspect(ctx, req.Host)
	first, priorErr := undo.Decode[composeObservation](req.Prior)
	attempted, attemptErr := undo.Decode[composeObservation](req.Attempt)
	if err := errors.Join(err, priorErr, attemptErr); err != nil {
		return change, err
	}
	now := composeObservation{found.State.Status == "running", found.State.StartedAt}
	seen, stale := now, req.PendingRestart != nil
	if req.Attempt != nil {
		seen = attempted
		stale = stale && now.Started == attempted.Started
	}
	if req.Direction == kind.Rollback {
		goal.Run = first.Running
		stale = stale && now.Started != first.Started
	}

	verb, script := "", composeStart
	switch {
	case !goal.Run && (found.State.Running || (found.ID != "" && found.spec.policy() != "no")):
		verb, script = "stop", composeStop
	case goal.Run && !now.Running:
		verb = "start"
	case goal.Run && stale:
		verb = "restart"
	}
	if req.Own != nil && goal.Run && (verb != "" || stoppedByPlan(req, c)) {
		change.BringsIn, err = c.Audit(ctx, req)
	}
	if verb == "" || err != nil {
		return change, err
	}
	change.Pending = true
	change.Disrupts = now.Running
	change.Summary = verb + " " + c.String()
	change.Reversal = reversal(seen.Running, goal.Run) + " " + c.String()
	if req.Outcome != nil && verb == "start" && !goal.ToleratesCrashes {
		change.Stuck = c.String() + " did not start" + logOf(ctx, req.Host, c)
	}
	change.Work = []kind.Operation{c.command(script)}
	change.Undo, err = undo.Encode(seen)
	return change, err
}

func (c compose) stoppedBy(command kind.Command) bool {
	stop := c.command(composeStop)
	return command.Script == stop.Script && command.Env["PROJECT"] == c.project && command.Env["SERVICE"] == c.service
}

func (c compose) Audit(ctx context.Context, req kind.Request) ([]kind.Unplanned, error) {
	a := newAudit(req, c.String())
	defined, err := c.Define(ctx, a.next)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	env := a.variablesIn(ctx, defined.EnvironmentFiles)
	maps.Copy(env, defined.Container.Env)
	defined.Container.Env = env
	if err := a.inContainer(ctx, c, defined.Container); err != nil || a.running == nil {
		return a.found, err
	}
	names := append([]string{c.file, path.Join(path.Dir(c.file), ".env")}, defined.EnvironmentFiles...)
	if err := a.foreignFiles(ctx, names); err != nil {
		return nil, err
	}
	moved, err := a.actual.Query(ctx, c.command("TOOL=docker NAME=$id\n"+imageScript))
	if tag, id, ok := strings.Cut(strings.TrimSpace(moved), " "); ok {
		a.movedTag(tag, id)
	}
	return a.found, err
}

// foreignFiles reports those that someone else has changed since the start.
func (a *audit) foreignFiles(ctx context.Context, names []string) error {
	found, err := statFiles(ctx, a.actual, names)
	for _, name := range names {
		file, exists := found[name]
		if !exists || !a.first(file) {
			continue
		}
		foreign, err := a.isForeign(ctx, file, a.started)
		if err != nil {
			return err
		}
		if foreign {
			a.changedFile(file, "")
		}
	}
	return err
}
