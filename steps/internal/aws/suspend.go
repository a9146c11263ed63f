package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Suspend is the step that suspends processes of an Auto Scaling group.
type Suspend struct {
	API
	Group     string   `arg:"group,required" doc:"Name of the Auto Scaling group."`
	Processes []string `arg:"processes,required" doc:"Scaling processes to suspend, such as HealthCheck and ReplaceUnhealthy."`

	work   []string
	resume bool
}

// SuspendKind defines the step "aws_suspend".
func SuspendKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_suspend",
		Step:  &Suspend{API: API{Sessions: sessions}},
		Scope: kind.Resource,
		Summary: "Suspends processes of an Auto Scaling group. Undo resumes only the processes that the step " +
			"suspended, and refuses while that would replace an instance.",
		Example: accountExample + `
step "aws_suspend" "hold" {
  via       = "local"
  temporary = true
  account   = data.aws
  group     = "servers"
  processes = ["ReplaceUnhealthy"]
}
`,
	}
}

var _ kind.Applier = (*Suspend)(nil)

// added plans putting items in a set, or taking out again those that the run has put there.
func added(req kind.Request, have, want []string) (work []string, change kind.Change, err error) {
	ours, err := undo.Decode[[]string](req.Prior)
	if err != nil {
		return nil, change, err
	}
	if req.Direction == kind.Rollback {
		work = without(ours, without(ours, have))
		return work, kind.Change{Pending: len(work) > 0}, nil
	}
	work = without(want, have)
	change = kind.Change{Pending: len(work) > 0, AmendsUndo: true}
	change.Undo, err = undo.Encode(sorted(slices.Concat(ours, work)))
	return work, change, err
}

// Plan implements kind.Step.
func (s *Suspend) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if err := s.connect(ctx); err != nil {
		return change, err
	}
	group, err := s.group(ctx, s.Group)
	if err != nil {
		return change, err
	}
	var suspended []string
	for _, process := range group.SuspendedProcesses {
		suspended = append(suspended, sdk.ToString(process.ProcessName))
	}
	s.work, change, err = added(req, suspended, s.Processes)
	change.Summary = fmt.Sprintf("suspend %s in %s", list(s.work), s.Group)
	change.Reversal = fmt.Sprintf("resume %s in %s", list(s.work), s.Group)
	s.resume = req.Direction == kind.Rollback
	if s.resume {
		change.Summary = change.Reversal
		for _, instance := range group.Instances {
			if slices.Contains(s.work, "ReplaceUnhealthy") &&
				!strings.EqualFold(sdk.ToString(instance.HealthStatus), "Healthy") {
				return change, fmt.Errorf("%s has marked %s as unhealthy, and would now replace it. "+
					"If it is well: aws autoscaling set-instance-health --health-status Healthy --instance-id %[2]s",
					s.Group, sdk.ToString(instance.InstanceId))
			}
		}
	} else if !change.Pending {
		change.Summary = fmt.Sprintf("keep %s suspended in %s", list(s.Processes), s.Group)
	}
	return change, err
}

// Apply implements kind.Applier.
func (s *Suspend) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) (err error) {
	if s.resume {
		_, err = s.scaling.ResumeProcesses(ctx, &autoscaling.ResumeProcessesInput{
			AutoScalingGroupName: &s.Group,
			ScalingProcesses:     s.work,
		})
	} else {
		_, err = s.scaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{
			AutoScalingGroupName: &s.Group,
			ScalingProcesses:     s.work,
		})
	}
	return outcome(err)
}
