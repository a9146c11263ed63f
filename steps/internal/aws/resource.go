package aws

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/undo"
	"github.com/migrate/migrate/steps/internal/wait"
)

// runTag names the run that made a resource.
const runTag = "migrate-run"

// lag is how long a new resource may stay out of AWS's listings.
const lag = 10 * time.Second

// A resource is a network balancer, a target group or a listener.
type resource interface {
	// describe names it, and lists the settings that it would be created with.
	describe() (name string, settings map[string]string)
	// find fails with not-found if it does not exist.
	find(ctx context.Context) (observation, error)
	create(ctx context.Context, tags []types.Tag) (arn string, err error)
	configure(ctx context.Context, arn string, attributes map[string]string) error
	remove(ctx context.Context, arn string) error
}

type observation struct {
	arn          string
	settings     map[string]string // those that must be as describe has them
	attributes   map[string]string
	pendingState string // its state, if it is not ready
	failed       bool   // and never will be
}

// Managed gives a resource its Plan and Apply: create it unless it exists, set its attributes, and undo only that.
type Managed struct {
	API
	Tags          map[string]string `arg:"tags" doc:"Tags for the resource, set only if this step creates it."`
	DeleteAdopted bool              `arg:"delete_adopted" doc:"Whether a rollback may delete the resource after it has lost the run's tag, as in a Terraform import. A check must first show that the resource is not in use."`
	ARN           string            `out:"arn" doc:"ARN of the resource."`

	apply func(context.Context) error
}

type priorState struct {
	Existed    bool              `json:"existed"`
	Attributes map[string]string `json:"attributes,omitempty"` // as they were, if it did
	Asked      time.Time         `json:"asked"`
}

func (m *Managed) plan(
	ctx context.Context, req kind.Request, r resource, attributes map[string]string,
) (change kind.Change, err error) {
	if err := m.connect(ctx); err != nil {
		return change, err
	}
	if req.Direction == kind.Rollback {
		return m.planUndo(ctx, req, r, attributes)
	}
	name, settings := r.describe()
	found, err := r.find(ctx)
	if notFound(err) {
		m.apply = func(ctx context.Context) error {
			arn, err := r.create(ctx, m.tags(req.Run))
			if err != nil {
				return err
			}
			return configure(ctx, r, arn, attributes)
		}
		change = kind.Change{Pending: true, Creates: true, Summary: "create " + name, Reversal: "delete " + name}
		change.Diff = slices.Concat(differences(nil, settings), differences(nil, attributes))
		change.Undo, err = undo.Encode(priorState{Asked: time.Now()})
		return change, err
	}
	if err != nil {
		return change, err
	}
	for _, key := range slices.Sorted(maps.Keys(found.settings)) {
		if found.settings[key] != settings[key] {
			return change, kind.Permanent(fmt.Errorf("%s exists, but its %s is %s and not %s. "+
				"Delete it, or choose another name", name, key, found.settings[key], settings[key]))
		}
	}

	before := priorState{Existed: true, Attributes: map[string]string{}}
	change = m.planAttributes(r, found, attributes)
	for _, d := range change.Diff {
		if d.Before != nil {
			before.Attributes[d.Key] = *d.Before
		}
	}
	if found.failed {
		return change, kind.Permanent(fmt.Errorf("%s is %s. Delete it, and try again", name, found.pendingState))
	}
	m.ARN = found.arn
	change.Reversal = "restore the attributes of " + name
	if !change.Pending && found.pendingState != "" {
		change.Pending = true
		change.Summary = fmt.Sprintf("wait for %s, which is %s", name, found.pendingState)
	}
	change.Undo, err = undo.Encode(before)
	return change, err
}

func (m *Managed) tags(run string) []types.Tag {
	tags := []types.Tag{{Key: new(runTag), Value: &run}}
	for _, key := range without(slices.Collect(maps.Keys(m.Tags)), []string{runTag}) {
		tags = append(tags, types.Tag{Key: &key, Value: new(m.Tags[key])})
	}
	return tags
}

func (m *Managed) planAttributes(r resource, found observation, want map[string]string) kind.Change {
	name, _ := r.describe()
	m.apply = func(ctx context.Context) error { return configure(ctx, r, found.arn, want) }
	if diff := differences(found.attributes, want); len(diff) > 0 {
		return kind.Change{Pending: true, Summary: "set attributes of " + name, Diff: diff}
	}
	return kind.Change{}
}

func configure(ctx context.Context, r resource, arn string, attributes map[string]string) error {
	if len(attributes) == 0 {
		return nil
	}
	return eventually(ctx, func() error { return r.configure(ctx, arn, attributes) })
}

func (m *Managed) planUndo(
	ctx context.Context, req kind.Request, r resource, attributes map[string]string,
) (change kind.Change, err error) {
	was, err := undo.Decode[priorState](req.Prior)
	if err != nil {
		return change, err
	}
	// A create whose reply was never seen may be yet to show.
	var found observation
	mayShow := func(err error) bool {
		return notFound(err) && req.Phase == kind.Begun && req.Attempt == nil && !was.Existed
	}
	err = wait.While(ctx, min(lag, time.Until(was.Asked.Add(lag))), mayShow, func() (err error) {
		found, err = r.find(ctx)
		return err
	})
	if err != nil {
		return change, unlessAbsent(err)
	}
	if m.ARN != "" && m.ARN != found.arn {
		return change, nil // someone has replaced it
	}
	name, _ := r.describe()
	if was.Existed {
		for key, old := range was.Attributes {
			if now := found.attributes[key]; now != old && now != attributes[key] && !req.Force {
				return change, kind.Permanent(&kind.ConflictError{
					Subject:  key + " of " + name,
					Now:      now + "\n",
					Restored: old + "\n",
				})
			}
		}
		return m.planAttributes(r, found, was.Attributes), nil
	}

	switch creator, err := m.creator(ctx, found.arn); {
	case err != nil:
		return change, unlessAbsent(err)
	case creator == req.Run:
	case m.ARN == "" || creator != "":
		return change, nil // someone else made this one
	case !req.Force && !m.DeleteAdopted:
		return change, kind.Permanent(fmt.Errorf("%s has lost the tag %s, as it does when Terraform imports it, "+
			"so it may be someone else's now. "+
			"Take it out of Terraform's state, and delete it with: migrate rollback --force. "+
			"To keep it, roll back --to a later checkpoint", name, runTag))
	}
	m.apply = func(ctx context.Context) error { return unlessAbsent(r.remove(ctx, found.arn)) }
	return kind.Change{Pending: true, Summary: "delete " + name}, nil
}

func (m *Managed) creator(ctx context.Context, arn string) (run string, err error) {
	tags, err := m.tagsOf(ctx, arn)
	for _, tag := range tags {
		if sdk.ToString(tag.Key) == runTag {
			run = sdk.ToString(tag.Value)
		}
	}
	return run, err
}

func (c *clients) tagsOf(ctx context.Context, arn string) (tags []types.Tag, err error) {
	out, err := c.network.DescribeTags(ctx, &elbv2.DescribeTagsInput{ResourceArns: []string{arn}})
	if err != nil {
		return nil, err
	}
	for _, description := range out.TagDescriptions {
		tags = append(tags, description.Tags...)
	}
	return tags, nil
}

// Apply implements kind.Applier.
func (m *Managed) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	return outcome(m.apply(ctx))
}

// differences lists the wanted values that are not the present ones.
func differences(have, want map[string]string) (diff []kind.Difference) {
	for _, key := range slices.Sorted(maps.Keys(want)) {
		if now, set := have[key]; !set {
			diff = append(diff, kind.Difference{Key: key, After: new(want[key])})
		} else if now != want[key] {
			diff = append(diff, kind.Difference{Key: key, Before: &now, After: new(want[key])})
		}
	}
	return diff
}
