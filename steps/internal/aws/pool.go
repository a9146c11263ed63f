package aws

import (
	"context"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scalingtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/steps/internal/wait"
)

// A pool is what instances are registered with: a CLB, or a target group.
type pool interface {
	String() string
	// targets returns the state of each instance that is registered, in a target group's words.
	targets(ctx context.Context) (map[string]string, error)
	register(ctx context.Context, instance string, in bool) error
	// attachment returns its state in an Auto Scaling group, which is empty if it has none.
	attachment(ctx context.Context, group string) (string, error)
	attach(ctx context.Context, group string, on bool) error
}

const healthy, draining = "healthy", "draining"

// Pool is the arguments that name one.
type Pool struct {
	API
	CLB         Name `arg:"clb" doc:"Name of a Classic Load Balancer."`
	TargetGroup Name `arg:"target_group" doc:"Name of a target group."`
}

func (p *Pool) open(ctx context.Context) (pool, error) {
	if err := p.connect(ctx); err != nil {
		return nil, err
	}
	if p.CLB != "" {
		return classicPool{p.clients, string(p.CLB)}, nil
	}
	return groupPool{p.clients, p.TargetGroup}, nil
}

type classicPool struct {
	*clients
	name string
}

func (p classicPool) String() string { return "the CLB " + p.name }

func (p classicPool) targets(ctx context.Context) (map[string]string, error) {
	out, err := p.classic.DescribeInstanceHealth(ctx, &elb.DescribeInstanceHealthInput{LoadBalancerName: &p.name})
	if err != nil {
		return nil, err
	}
	states := map[string]string{}
	for _, instance := range out.InstanceStates {
		state := sdk.ToString(instance.State)
		description := sdk.ToString(instance.Description)
		switch {
		case strings.Contains(description, "deregistration"):
			state = draining
		case state == "InService":
			state = healthy
		default:
			state += " (" + description + ")"
		}
		states[sdk.ToString(instance.InstanceId)] = state
	}
	return states, nil
}

func (p classicPool) register(ctx context.Context, instance string, in bool) (err error) {
	instances := []elbtypes.Instance{{InstanceId: &instance}}
	if in {
		_, err = p.classic.RegisterInstancesWithLoadBalancer(ctx, &elb.RegisterInstancesWithLoadBalancerInput{
			LoadBalancerName: &p.name,
			Instances:        instances,
		})
	} else {
		_, err = p.classic.DeregisterInstancesFromLoadBalancer(ctx, &elb.DeregisterInstancesFromLoadBalancerInput{
			LoadBalancerName: &p.name,
			Instances:        instances,
		})
	}
	return err
}

func (p classicPool) attachment(ctx context.Context, group string) (string, error) {
	states, err := all(ctx, autoscaling.NewDescribeLoadBalancersPaginator(p.scaling,
		&autoscaling.DescribeLoadBalancersInput{AutoScalingGroupName: &group}),
		func(page *autoscaling.DescribeLoadBalancersOutput) []scalingtypes.LoadBalancerState {
			return page.LoadBalancers
		})
	for _, state := range states {
		if sdk.ToString(state.LoadBalancerName) == p.name {
			return sdk.ToString(state.State), nil
		}
	}
	return "", err
}

func (p classicPool) attach(ctx context.Context, group string, on bool) (err error) {
	if on {
		_, err = p.scaling.AttachLoadBalancers(ctx, &autoscaling.AttachLoadBalancersInput{
			AutoScalingGroupName: &group,
			LoadBalancerNames:    []string{p.name},
		})
	} else {
		_, err = p.scaling.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{
			AutoScalingGroupName: &group,
			LoadBalancerNames:    []string{p.name},
		})
	}
	return err
}

type groupPool struct {
	*clients
	name Name
}

func (p groupPool) String() string { return "the target group " + string(p.name) }

func (p groupPool) targets(ctx context.Context) (map[string]string, error) {
	group, err := p.targetGroup(ctx, p.name)
	if err != nil {
		return nil, err
	}
	out, err := p.network.DescribeTargetHealth(ctx, &elbv2.DescribeTargetHealthInput{
		TargetGroupArn: group.TargetGroupArn,
	})
	if err != nil {
		return nil, err
	}
	states := map[string]string{}
	for _, target := range out.TargetHealthDescriptions {
		health := target.TargetHealth
		switch state, id := string(health.State), sdk.ToString(target.Target.Id); {
		case health.Reason == types.TargetHealthReasonEnumNotRegistered:
		case strings.HasSuffix(state, draining):
			states[id] = draining
		case state == healthy:
			states[id] = healthy
		default:
			states[id] = state + " (" + sdk.ToString(health.Description) + ")"
		}
	}
	return states, nil
}

func (p groupPool) register(ctx context.Context, instance string, in bool) error {
	group, err := p.targetGroup(ctx, p.name)
	if err != nil {
		return err
	}
	targets := []types.TargetDescription{{Id: &instance, Port: group.Port}}
	if in {
		_, err = p.network.RegisterTargets(ctx, &elbv2.RegisterTargetsInput{
			TargetGroupArn: group.TargetGroupArn,
			Targets:        targets,
		})
	} else {
		_, err = p.network.DeregisterTargets(ctx, &elbv2.DeregisterTargetsInput{
			TargetGroupArn: group.TargetGroupArn,
			Targets:        targets,
		})
	}
	return err
}

func (p groupPool) attachment(ctx context.Context, group string) (string, error) {
	states, err := all(ctx, autoscaling.NewDescribeLoadBalancerTargetGroupsPaginator(p.scaling,
		&autoscaling.DescribeLoadBalancerTargetGroupsInput{AutoScalingGroupName: &group}),
		func(page *autoscaling.DescribeLoadBalancerTargetGroupsOutput) []scalingtypes.LoadBalancerTargetGroupState {
			return page.LoadBalancerTargetGroups
		})
	for _, state := range states {
		if groupName(sdk.ToString(state.LoadBalancerTargetGroupARN)) == string(p.name) {
			return sdk.ToString(state.State), nil
		}
	}
	if err != nil {
		return "", err
	}
	source, err := p.trafficSource(ctx, group)
	if source != nil {
		return "Added", nil
	}
	return "", err
}

// trafficSource returns nil unless the group has it as one. The calls for target groups do not cover those.
func (p groupPool) trafficSource(ctx context.Context, group string) (*scalingtypes.TrafficSourceIdentifier, error) {
	found, err := p.group(ctx, group)
	for _, source := range found.TrafficSources {
		arn := sdk.ToString(source.Identifier)
		if groupName(arn) == string(p.name) && !slices.Contains(found.TargetGroupARNs, arn) {
			return &source, nil
		}
	}
	return nil, err
}

// mayBeTooNew reports whether AWS may have refused a target group only because it has just been made.
func mayBeTooNew(err error) bool {
	return notFound(err) || (err != nil && strings.Contains(err.Error(), "may not be valid"))
}

func (p groupPool) attach(ctx context.Context, group string, on bool) error {
	if !on {
		source, err := p.trafficSource(ctx, group)
		if source != nil {
			_, err = p.scaling.DetachTrafficSources(ctx, &autoscaling.DetachTrafficSourcesInput{
				AutoScalingGroupName: &group,
				TrafficSources:       []scalingtypes.TrafficSourceIdentifier{*source},
			})
		}
		if source != nil || err != nil {
			return err
		}
	}
	return wait.While(ctx, time.Minute, mayBeTooNew, func() error {
		target, err := p.targetGroup(ctx, p.name)
		if err != nil {
			return err
		}
		if arns := []string{sdk.ToString(target.TargetGroupArn)}; on {
			_, err = p.scaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{
				AutoScalingGroupName: &group,
				TargetGroupARNs:      arns,
			})
		} else {
			_, err = p.scaling.DetachLoadBalancerTargetGroups(ctx, &autoscaling.DetachLoadBalancerTargetGroupsInput{
				AutoScalingGroupName: &group,
				TargetGroupARNs:      arns,
			})
		}
		return err
	})
}
