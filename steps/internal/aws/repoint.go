package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Repoint is the step that points a name's records at another balancer, and keeps all else about them.
// It is done when Route 53 is in sync and the old answer has expired, in either direction.
type Repoint struct {
	Records
	From     []string `arg:"from,required" doc:"DNS names that the records point at now. Records that point elsewhere are not changed."`
	To       string   `arg:"to,required" doc:"DNS name to point the records at."`
	ToZoneID string   `arg:"to_zone_id" doc:"ID of the hosted zone of the new target. Required for an alias record."`

	work    []record
	sent    bool
	syncing []*string // IDs of changes
	expires time.Time
}

// RepointKind defines the step "aws_record".
func RepointKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_record",
		Step:  &Repoint{Records: Records{API: API{Sessions: sessions}}},
		Scope: kind.Resource,
		Summary: "Points a name's CNAME and alias records at a new target. Waits until Route 53 is in sync, and " +
			"then for the TTL.",
		Example: accountExample + "\n" + clbExample + "\n" + nlbExample + `
step "aws_record" "cutover" {
  via        = "local"
  account    = data.aws
  name       = "api.example.test"
  from       = [data.old.dns_name]
  to         = step.nlb.dns_name
  to_zone_id = step.nlb.zone_id
}
`,
	}
}

var (
	_ kind.Applier        = (*Repoint)(nil)
	_ kind.PartialPlanner = (*Repoint)(nil)
)

// PartialPlan implements kind.PartialPlanner.
func (r *Repoint) PartialPlan() kind.Change {
	return kind.Change{Summary: "repoint " + r.Name + " and wait for its TTL", Reversal: r.reversal()}
}

func (r *Repoint) reversal() string { return "point " + r.Name + " back, and wait for its TTL" }

// Plan implements kind.Step.
func (r *Repoint) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if r.sent {
		return r.settle(ctx)
	}
	found, err := r.find(ctx)
	if err != nil {
		return change, err
	}
	before, err := undo.Decode[map[string]target](req.Prior)
	if err != nil {
		return change, err
	}
	before = maps.Collect(maps.All(before))
	r.work = nil
	for _, now := range found {
		next, err := r.next(req, now, before)
		if err != nil {
			return change, kind.Permanent(err)
		}
		// A change that was never seen to settle is sent again, for an ID to wait on.
		if _, ours := before[now.key()]; ours && (req.Attempt != nil || !now.pointsAt(next.target().Name)) {
			r.work = append(r.work, next)
			change.Diff = append(change.Diff, kind.Difference{
				Key:    now.key(),
				Before: new(now.target().Name),
				After:  new(next.target().Name),
			})
		}
	}
	if req.Direction == kind.Forward && len(r.work) == 0 && !slices.ContainsFunc(found, func(now record) bool {
		return now.pointsAt(r.To)
	}) {
		return change, kind.Permanent(fmt.Errorf("%s points at %s, and not at %s. "+
			"Repoint it by hand, or check the name", r.Name, found[0].target().Name, list(r.From)))
	}
	change.Pending = len(r.work) > 0
	change.Summary = fmt.Sprintf("repoint %s and wait %s for its TTL", r.Name, r.ttl())
	change.Reversal = r.reversal()
	change.AmendsUndo = true
	change.Undo, err = undo.Encode(before)
	return change, err
}

// next returns a record as it should be, and notes in before what it replaces.
func (r *Repoint) next(req kind.Request, now record, before map[string]target) (record, error) {
	old, ours := before[now.key()]
	switch {
	case req.Direction == kind.Forward && slices.ContainsFunc(r.From, now.pointsAt):
		before[now.key()] = now.target()
		if now.AliasTarget != nil && r.ToZoneID == "" {
			return now, fmt.Errorf("%s is an alias, so give to_zone_id", r.Name)
		}
		return now.pointedAt(target{r.To, r.ToZoneID}), nil
	case req.Direction == kind.Forward || !ours:
		return now, nil
	case !now.pointsAt(r.To) && !now.pointsAt(old.Name) && !req.Force:
		return now, &kind.ConflictError{Subject: r.Name, Now: now.target().Name + "\n", Restored: old.Name + "\n"}
	}
	return now.pointedAt(old), nil
}

func (r *Repoint) ttl() (longest time.Duration) {
	for _, one := range r.work {
		longest = max(longest, one.ttl())
	}
	return longest
}

// Apply implements kind.Applier. The records of one zone change together.
func (r *Repoint) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	batches := map[string][]types.Change{}
	for _, one := range r.work {
		batches[one.zone] = append(batches[one.zone], types.Change{
			Action:            types.ChangeActionUpsert,
			ResourceRecordSet: &one.ResourceRecordSet,
		})
	}
	for zone, changes := range batches {
		out, err := r.dns.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{
			HostedZoneId: &zone,
			ChangeBatch:  &types.ChangeBatch{Changes: changes},
		})
		if err != nil {
			return outcome(err)
		}
		r.syncing = append(r.syncing, out.ChangeInfo.Id)
	}
	r.sent = true
	return nil
}

func (r *Repoint) settle(ctx context.Context) (kind.Change, error) {
	for len(r.syncing) > 0 {
		out, err := r.dns.GetChange(ctx, &route53.GetChangeInput{Id: r.syncing[0]})
		if err != nil || out.ChangeInfo.Status != types.ChangeStatusInsync {
			return kind.Change{Pending: true, Summary: "Route 53 is not yet in sync"}, err
		}
		r.syncing, r.expires = r.syncing[1:], time.Now().Add(r.ttl())
	}
	return kind.Change{
		Pending: time.Now().Before(r.expires),
		Summary: "resolvers may have the old answer until " + r.expires.UTC().Format(time.TimeOnly),
	}, nil
}
