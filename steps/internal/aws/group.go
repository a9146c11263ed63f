package aws

import (
	"context"
	"errors"
	"fmt"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/migrate/migrate/engine/kind"
)

// GroupData is the data on one Auto Scaling group: the one that is named, or else the one behind the balancers.
type GroupData struct {
	API
	WantName         string   `arg:"name" doc:"Name of the Auto Scaling group."`
	WantCLB          string   `arg:"clb" doc:"Name of a CLB. If name is not set, the group is the one attached to this CLB or to one of target_groups."`
	WantTargetGroups []string `arg:"target_groups" doc:"Names of target groups to find the Auto Scaling group by, if name is not set."`

	Name         string              `out:"name" doc:"Name of the Auto Scaling group."`
	Instances    map[string][]string `out:"instances" doc:"IP addresses of each instance, by instance ID."`
	CLBs         []string            `out:"clbs" doc:"Names of the attached CLBs."`
	TargetGroups []string            `out:"target_groups" doc:"Names of the attached target groups."`
	Refreshing   bool                `out:"refreshing" doc:"Whether an instance refresh is in progress."`
}

// GroupDataKind defines the data "aws_autoscaling_group".
func GroupDataKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_autoscaling_group",
		Data:    &GroupData{API: API{Sessions: sessions}},
		Summary: "Reads an Auto Scaling group and its instances.",
		Example: accountExample + `
data "aws_autoscaling_group" "servers" {
  via     = "local"
  account = data.aws
  clb     = "api"
}
`,
	}
}

func (c *clients) groups(ctx context.Context, names ...string) ([]types.AutoScalingGroup, error) {
	return all(ctx, autoscaling.NewDescribeAutoScalingGroupsPaginator(c.scaling,
		&autoscaling.DescribeAutoScalingGroupsInput{AutoScalingGroupNames: names}),
		func(page *autoscaling.DescribeAutoScalingGroupsOutput) []types.AutoScalingGroup {
			return page.AutoScalingGroups
		})
}

func (c *clients) group(ctx context.Context, name string) (types.AutoScalingGroup, error) {
	groups, err := c.groups(ctx, name)
	if err != nil {
		return types.AutoScalingGroup{}, err
	}
	if len(groups) == 0 {
		return types.AutoScalingGroup{}, kind.Permanent(
			fmt.Errorf("there is no Auto Scaling group named %q. Check the name and the region", name))
	}
	return groups[0], nil
}

func (c *clients) instances(ctx context.Context, ids []string) (instances []ec2types.Instance, err error) {
	if len(ids) == 0 {
		return nil, nil // no IDs would mean every instance
	}
	reservations, err := all(ctx,
		ec2.NewDescribeInstancesPaginator(c.ec2, &ec2.DescribeInstancesInput{InstanceIds: ids}),
		func(page *ec2.DescribeInstancesOutput) []ec2types.Reservation { return page.Reservations })
	for _, reservation := range reservations {
		instances = append(instances, reservation.Instances...)
	}
	return instances, err
}

// Read implements kind.Data.
func (d *GroupData) Read(ctx context.Context, _ kind.Request) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	group, err := d.choose(ctx)
	if err != nil {
		return err
	}
	d.Name = sdk.ToString(group.AutoScalingGroupName)
	d.CLBs = sorted(group.LoadBalancerNames)
	d.TargetGroups = targetGroupsOf(group)
	d.Instances = map[string][]string{}
	var ids []string
	for _, instance := range group.Instances {
		ids = append(ids, sdk.ToString(instance.InstanceId))
	}
	instances, err := d.instances(ctx, ids)
	if err != nil {
		return err
	}
	for _, instance := range instances {
		addresses := []string{sdk.ToString(instance.PrivateIpAddress), sdk.ToString(instance.Ipv6Address)}
		d.Instances[sdk.ToString(instance.InstanceId)] = without(addresses, []string{""})
	}
	refreshes, err := all(ctx, autoscaling.NewDescribeInstanceRefreshesPaginator(d.scaling,
		&autoscaling.DescribeInstanceRefreshesInput{AutoScalingGroupName: &d.Name}),
		func(page *autoscaling.DescribeInstanceRefreshesOutput) []types.InstanceRefresh {
			return page.InstanceRefreshes
		})
	d.Refreshing = slices.ContainsFunc(refreshes, func(r types.InstanceRefresh) bool {
		return !slices.Contains([]types.InstanceRefreshStatus{
			"Successful", "Failed", "Cancelled", "RollbackFailed", "RollbackSuccessful",
		}, r.Status)
	})
	return err
}

// targetGroupsOf names them, whichever call has attached them.
func targetGroupsOf(group types.AutoScalingGroup) (names []string) {
	arns := slices.Clone(group.TargetGroupARNs)
	for _, source := range group.TrafficSources {
		arns = append(arns, sdk.ToString(source.Identifier))
	}
	for _, arn := range arns {
		names = append(names, groupName(arn))
	}
	return without(names, []string{""})
}

func (d *GroupData) choose(ctx context.Context) (types.AutoScalingGroup, error) {
	if d.WantName != "" {
		return d.group(ctx, d.WantName)
	}
	groups, err := d.groups(ctx)
	if err != nil {
		return types.AutoScalingGroup{}, err
	}
	wanted := func(name string) bool { return slices.Contains(d.WantTargetGroups, name) }
	groups = slices.DeleteFunc(groups, func(g types.AutoScalingGroup) bool {
		return !slices.Contains(g.LoadBalancerNames, d.WantCLB) && !slices.ContainsFunc(targetGroupsOf(g), wanted)
	})
	var names []string
	for _, group := range groups {
		names = append(names, sdk.ToString(group.AutoScalingGroupName))
	}
	switch len(groups) {
	case 0:
		return types.AutoScalingGroup{}, errors.New("no Auto Scaling group is attached to the balancer. Name the group")
	case 1:
		return groups[0], nil
	}
	return types.AutoScalingGroup{}, fmt.Errorf("several Auto Scaling groups are attached to the balancer: %s. "+
		"Only one can be worked on", list(names))
}
