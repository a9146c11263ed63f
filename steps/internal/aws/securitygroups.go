package aws

import (
	"context"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/migrate/migrate/engine/kind"
)

// SecurityGroups is the step that adds groups to an instance's primary interface.
type SecurityGroups struct {
	API
	Instance string   `arg:"instance,required" doc:"ID of the instance."`
	Add      []string `arg:"add,required" doc:"IDs of the security groups to add."`

	next ec2.ModifyNetworkInterfaceAttributeInput // the call replaces the whole list
}

// SecurityGroupsKind defines the step "aws_security_groups".
func SecurityGroupsKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_security_groups",
		Step:  &SecurityGroups{API: API{Sessions: sessions}},
		Scope: kind.Resource,
		Summary: "Adds security groups to an instance's primary network interface. Undo removes only the groups " +
			"that the step added.",
		Example: accountExample + `
step "aws_security_groups" "open" {
  via      = "local"
  account  = data.aws
  instance = "i-0123456789abcdef0"
  add      = ["sg-0123456789abcdef0"]
}
`,
	}
}

var _ kind.Applier = (*SecurityGroups)(nil)

// Plan implements kind.Step.
func (s *SecurityGroups) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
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
	if req.Direction == kind.Rollback {
		want = without(have, work)
	}
	s.next = ec2.ModifyNetworkInterfaceAttributeInput{NetworkInterfaceId: primary.NetworkInterfaceId, Groups: want}
	change.Summary = "set the security groups of " + s.Instance
	if change.Pending {
		change.Reversal = fmt.Sprintf("take %s off %s", list(work), s.Instance)
		change.Diff = []kind.Difference{{Key: "security groups", Before: new(list(have)), After: new(list(want))}}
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

// Apply implements kind.Applier.
func (s *SecurityGroups) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	_, err := s.ec2.ModifyNetworkInterfaceAttribute(ctx, &s.next)
	return outcome(err)
}
