package aws

import (
	"context"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Attachment is the step that attaches a pool to an Auto Scaling group, or detaches it.
type Attachment struct {
	Pool
	Group    string `arg:"group,required" doc:"Name of the Auto Scaling group."`
	Attached bool   `arg:"attached" doc:"Whether the CLB or target group must be attached. False detaches it."`

	pool             pool
	want, inProgress bool
}

// AttachmentKind defines the step "aws_attachment".
func AttachmentKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_attachment",
		Step:    &Attachment{Pool: Pool{API: API{Sessions: sessions}}, Attached: true},
		Scope:   kind.Resource,
		OneOf:   [][]string{{"clb", "target_group"}},
		Summary: "Attaches a CLB or a target group to an Auto Scaling group, or detaches it.",
		Example: accountExample + `
step "aws_attachment" "attach" {
  via          = "local"
  account      = data.aws
  group        = "servers"
  target_group = "api"
}
`,
	}
}

var _ kind.Applier = (*Attachment)(nil)

func (a *Attachment) words(attach bool) string {
	if attach {
		return fmt.Sprintf("attach %s to %s", a.pool, a.Group)
	}
	return fmt.Sprintf("detach %s from %s", a.pool, a.Group)
}

// Plan implements kind.Step.
func (a *Attachment) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	a.pool, err = a.open(ctx)
	if err != nil {
		return change, err
	}
	state, err := a.pool.attachment(ctx, a.Group)
	if err != nil {
		return change, err
	}
	a.want = a.Attached
	if req.Direction == kind.Rollback {
		a.want, err = undo.Decode[bool](req.Prior)
		if err != nil {
			return change, err
		}
	}
	attached := state != "" && state != "Removing" && state != "Removed"
	if attached && !a.want && req.Direction == kind.Forward && (req.Outcome != nil || req.Phase == kind.Finished) {
		// A group may go on listing a balancer that is gone, and nothing more can be done about that.
		if _, err := a.pool.targets(ctx); notFound(err) {
			return change, nil
		}
	}
	change.Summary = a.words(a.want)
	change.Reversal = a.words(attached)
	a.inProgress = attached == a.want && (state == "Adding" || state == "Removing")
	change.Pending = attached != a.want || a.inProgress
	if a.inProgress {
		change.Summary += " (it is " + state + ")"
	}
	change.Undo, err = undo.Encode(attached)
	return change, err
}

// Apply implements kind.Applier.
func (a *Attachment) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	if a.inProgress {
		return nil
	}
	err := a.pool.attach(ctx, a.Group, a.want)
	if !a.want {
		err = unlessAbsent(err)
	}
	return outcome(err)
}
