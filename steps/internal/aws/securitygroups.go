package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/migrate/migrate/engine"
)

// SecurityGroups is the step that adds groups to an instance's primary interface.
type SecurityGroups struct {
	API
	Instance string   `arg:"instance,required" doc:"The instance's ID."`
	Add      []string `arg:"add,required" doc:"The IDs of the groups."`

	next ec2.ModifyNetworkInterfaceAttributeInput // the call replaces the whole list
}

// Plan implements engine.Step.
func (s *SecurityGroups) Plan(ctx context.Context, req engine.Request) (change engine.Change, err error) {
	if err := s.connect(ctx); err != nil {
		return change, err
	}
	primary, err := s.primaryInterface(ctx)
	if err != nil {
		return change, err
	}
	var have []string
	for _, group := range primary.Groups {
		have = append(have, sdk.ToString(group.GroupId))
	}
	work, change, err := added(req, have, s.Add)
	want := sorted(slices.Concat(have, work))
	if req.Direction == engine.Rollback {
		want = without(have, work)
	}
	s.next = ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: primary.NetworkInterfaceId, Groups: want}
	if change.Summary = "set the security groups of " + s.Instance; change.Pending {
		change.Reversal = fmt.Sprintf("take %s off %s", list(work), s.Instance)
		change.Diff = []engine.Difference{{Key: "security groups", Before: new(list(have)), After: new(list(want))}}
	}
	return change, err
}

func (s *SecurityGroups) primaryInterface(ctx context.Context) (types.NetworkInterface, error) {
	interfaces, err := all(ctx, ec2.NewDescribeNetworkInterfacesPaginator(s.ec2, &ec2.DescribeNetworkInterfacesInput{
		Filters: []types.Filter{{Name: new("attachment.instance-id"), Values: []string{s.Instance}}},
	}), func(page *ec2.DescribeNetworkInterfacesOutput) []types.NetworkInterface {
		return page.NetworkInterfaces
	})
	if err != nil {
		return types.NetworkInterface{}, err
	}
	for _, one := range interfaces {
		if a := one.Attachment; a != nil && sdk.ToInt32(a.DeviceIndex) == 0 && sdk.ToInt32(a.NetworkCardIndex) == 0 {
			return one, nil
		}
	}
	return types.NetworkInterface{}, fmt.Errorf("the instance %s has no network interface. Check its ID", s.Instance)
}

// Apply implements engine.Step.
func (s *SecurityGroups) Apply(ctx context.Context, _ *engine.Host, _ engine.Change) error {
	_, err := s.ec2.ModifyNetworkInterfaceAttribute(ctx, &s.next)
	return outcome(err)
}
