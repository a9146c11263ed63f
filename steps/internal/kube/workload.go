package kube

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Workload is the arguments that name a Deployment, a DaemonSet or a StatefulSet.
type Workload struct {
	Access
	Kind      string `arg:"kind,required" words:"Deployment DaemonSet StatefulSet" doc:"Kind of the workload."`
	Namespace string `arg:"namespace,required" doc:"Namespace of the workload."`
	Name      string `arg:"name,required" doc:"Name of the workload."`
}

func (w Workload) reference() Reference { return Reference{w.Access, "apps/v1", w.Kind, w.Namespace} }

// rollout returns nil once every pod has the latest template, and is available.
func rollout(object json.RawMessage) error {
	var w struct {
		Kind     string
		Metadata struct{ Generation int }
		Spec     struct {
			Replicas       int
			Paused         bool
			UpdateStrategy struct{ Type string }
		}
		Status struct {
			ObservedGeneration                                              int
			Replicas, UpdatedReplicas, AvailableReplicas                    int
			DesiredNumberScheduled, UpdatedNumberScheduled, NumberAvailable int
		}
	}
	if err := json.Unmarshal(object, &w); err != nil {
		return err
	}
	s := w.Status
	want := max(w.Spec.Replicas, s.Replicas)
	updated := s.UpdatedReplicas
	available := s.AvailableReplicas
	if w.Kind == "DaemonSet" {
		want = s.DesiredNumberScheduled
		updated = s.UpdatedNumberScheduled
		available = s.NumberAvailable
	}
	switch {
	case w.Spec.Paused || w.Spec.UpdateStrategy.Type == "OnDelete":
		return kind.Permanent(errManual)
	case s.ObservedGeneration < w.Metadata.Generation:
		return errors.New("its controller has yet to see the change")
	case updated < want || available < want:
		return fmt.Errorf("of %d pods, %d are new and %d are available", want, updated, available)
	}
	return nil
}

var errManual = errors.New("it is paused or has the strategy OnDelete, so it does not replace its own pods. " +
	"Change that first")

// RolledOut is the check that a workload's pods all have its latest template, and are available.
type RolledOut struct{ Workload }

// RolledOutKind defines the check "kube_rolled_out".
func RolledOutKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_rolled_out",
		Check:   &RolledOut{},
		Summary: "Passes when all of the workload's pods have its latest template, and are available.",
		Example: `check "kube_rolled_out" "web" {
  via       = group.control_plane[0]
  kind      = "Deployment"
  namespace = "shop"
  name      = "web"
}
`,
	}
}

// Check implements kind.Check.
func (r *RolledOut) Check(ctx context.Context, req kind.Request) error {
	f, err := r.reference().fetch(ctx, req.Host, r.Name)
	if err != nil {
		return err
	}
	return rollout(f.object)
}

// Restart is the step that replaces a workload's pods after edits, as kubectl rollout restart does, and waits for them.
type Restart struct {
	Workload

	fetched
}

// RestartKind defines the step "kube_restart".
func RestartKind() kind.Kind {
	return kind.Kind{
		Name:     "kube_restart",
		Step:     &Restart{},
		Scope:    kind.Resource,
		Restarts: true,
		Summary:  "Replaces a workload's pods after the edits in `restart_on`, and waits for the rollout.",
		Example: configMapExample + `
step "kube_restart" "restart" {
  via        = group.control_plane[0]
  kind       = "DaemonSet"
  namespace  = "kube-system"
  name       = "kube-proxy"
  restart_on = [step.proxy]
}
`,
	}
}

var _ kind.Applier = (*Restart)(nil)

// Plan implements kind.Step.
func (r *Restart) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if req.PendingRestart == nil {
		return change, nil
	}
	r.fetched, err = r.reference().fetch(ctx, req.Host, r.Name)
	stamp, _ := parseField(`spec.template.metadata.annotations["kubectl.kubernetes.io/restartedAt"]`)
	now := plain(stamp.get(r.object))
	before, undoErr := undo.Decode[string](req.Attempt)
	if err := errors.Join(err, undoErr); err != nil {
		return change, err
	}
	summary := "restart " + r.reference().describe(r.Name)
	change = kind.Change{
		Pending:  true,
		Disrupts: true,
		Summary:  summary,
		Reversal: summary,
		Leaves:   "the time of the restart, in an annotation of " + r.reference().describe(r.Name),
	}
	switch progress := rollout(r.object); {
	case errors.Is(progress, errManual):
		return change, progress
	case req.Attempt == nil || now == before:
		if err := r.requireWrite(ctx); err != nil {
			return change, err
		}
		before = now
		r.object, err = stamp.set(r.object, encode(time.Now().UTC().Format(time.RFC3339Nano)))
	case progress != nil:
		r.object = nil
		change.Summary = fmt.Sprintf("%s (%v)", summary, progress)
	default:
		return kind.Change{}, nil
	}
	change.Undo, undoErr = undo.Encode(before)
	return change, errors.Join(err, undoErr)
}
