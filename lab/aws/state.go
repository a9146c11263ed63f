package aws

import (
	"context"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// State is all that a migration may change about the account. Its lists are sorted, and a resource that was made twice
// shows twice.
type State struct {
	CLBs, NLBs, TargetGroups []string
	Listeners                []string            // "NLB:PORT"
	Attached                 int                 // target groups
	Suspended                []string            // processes
	Record                   string              // what OwnName points at
	Serving                  map[string][]string // the instances behind "clb-PORT" and "nlb-PORT"
}

// State reads it.
func (c *Cloud) State(ctx context.Context) (s State, err error) {
	s.Serving = map[string][]string{}
	groups, err := c.Scaling.DescribeAutoScalingGroups(ctx, &autoscaling.DescribeAutoScalingGroupsInput{})
	if err != nil {
		return s, err
	}
	group := groups.AutoScalingGroups[0]
	s.Attached = len(group.TargetGroupARNs)
	for _, process := range group.SuspendedProcesses {
		s.Suspended = append(s.Suspended, *process.ProcessName)
	}
	classic, err := c.Classic.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{})
	if err != nil {
		return s, err
	}
	for _, clb := range classic.LoadBalancerDescriptions {
		s.CLBs = append(s.CLBs, *clb.LoadBalancerName)
		for _, port := range c.config.Ports {
			for _, instance := range clb.Instances {
				// AWS deregisters a group's instances when it is detached, which moto does not always do.
				if key := fmt.Sprint("clb-", port); slices.Contains(group.LoadBalancerNames, Name) &&
					!c.isDrained(*instance.InstanceId) {
					s.Serving[key] = append(s.Serving[key], *instance.InstanceId)
				}
			}
		}
	}
	if err := c.readNetwork(ctx, &s); err != nil {
		return s, err
	}
	for key, list := range s.Serving {
		s.Serving[key] = slices.Compact(slices.Sorted(slices.Values(list))) // moto can list an instance twice
	}
	for _, list := range [][]string{s.NLBs, s.TargetGroups, s.Listeners, s.Suspended} {
		slices.Sort(list)
	}
	s.Record, err = c.record(ctx)
	return s, err
}

func (c *Cloud) readNetwork(ctx context.Context, s *State) error {
	groups, err := c.Network.DescribeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{})
	if err != nil {
		return err
	}
	for _, group := range groups.TargetGroups {
		s.TargetGroups = append(s.TargetGroups, *group.TargetGroupName)
	}
	balancers, err := c.Network.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{})
	if err != nil {
		return err
	}
	for _, nlb := range balancers.LoadBalancers {
		s.NLBs = append(s.NLBs, *nlb.LoadBalancerName)
		listeners, err := c.Network.DescribeListeners(ctx, &elbv2.DescribeListenersInput{
			LoadBalancerArn: nlb.LoadBalancerArn,
		})
		if err != nil {
			return err
		}
		for _, listener := range listeners.Listeners {
			s.Listeners = append(s.Listeners, fmt.Sprint(*nlb.LoadBalancerName, ":", *listener.Port))
			health, err := c.Network.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{
				TargetGroupArn: listener.DefaultActions[0].TargetGroupArn,
			})
			if err != nil {
				return err
			}
			for _, target := range health.TargetHealthDescriptions {
				key := fmt.Sprint("nlb-", *listener.Port)
				if *nlb.LoadBalancerName == OldNLB {
					key = fmt.Sprint("clb-", *listener.Port)
				}
				s.Serving[key] = append(s.Serving[key], *target.Target.Id)
			}
		}
	}
	return nil
}

func (c *Cloud) record(ctx context.Context) (string, error) {
	out, err := c.DNS.ListResourceRecordSets(ctx, &route53.ListResourceRecordSetsInput{
		HostedZoneId:    c.zone,
		StartRecordName: new(OwnName),
	})
	if err != nil {
		return "", err
	}
	return *out.ResourceRecordSets[0].ResourceRecords[0].Value, nil
}

// SecurityGroups lists those on the instances' interfaces, once for each.
func (c *Cloud) SecurityGroups(ctx context.Context) (ids []string, err error) {
	out, err := c.EC2.DescribeNetworkInterfaces(ctx, &ec2.DescribeNetworkInterfacesInput{})
	if err != nil {
		return nil, err
	}
	for _, one := range out.NetworkInterfaces {
		if one.Attachment == nil || one.Attachment.InstanceId == nil {
			continue
		}
		for _, group := range one.Groups {
			ids = append(ids, *group.GroupId)
		}
	}
	slices.Sort(ids)
	return ids, nil
}
