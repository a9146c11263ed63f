package aws

import (
	"context"
	"errors"
	"fmt"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/wait"
)

// TargetGroup is the step that creates a TCP target group of instances.
type TargetGroup struct {
	Managed
	Name        Name              `arg:"name,required" doc:"Name of the target group."`
	Port        int               `arg:"port,required" doc:"Port on the instances."`
	VPC         string            `arg:"vpc,required" doc:"ID of the target group's VPC."`
	Attributes  map[string]string `arg:"attributes" doc:"Target group attributes, by key."`
	HealthCheck *HealthCheck      `arg:"health_check" doc:"Health check of a new target group: an object with interval (in seconds), and healthy and unhealthy (how many checks put a target in that state)."`
}

// HealthCheck is how fast a balancer notices a change.
type HealthCheck struct {
	Interval  int `json:"interval"`
	Healthy   int `json:"healthy"`
	Unhealthy int `json:"unhealthy"`
}

// TargetGroupKind defines the step "aws_target_group".
func TargetGroupKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_target_group",
		Step:    &TargetGroup{Managed: Managed{API: API{Sessions: sessions}}},
		Scope:   kind.Resource,
		Summary: "Creates a TCP target group for instances.",
		Example: accountExample + `
step "aws_target_group" "group" {
  via     = "local"
  account = data.aws
  name    = "api"
  port    = 6443
  vpc     = "vpc-0123456789abcdef0"
}
`,
	}
}

var _ kind.Applier = (*TargetGroup)(nil)

// Plan implements kind.Step.
func (g *TargetGroup) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return g.plan(ctx, req, g, g.Attributes)
}

func groupSettings(protocol types.ProtocolEnum, port int, vpc string, targets types.TargetTypeEnum) map[string]string {
	return map[string]string{"port": fmt.Sprint(protocol, "/", port), "VPC": vpc, "target type": string(targets)}
}

func (g *TargetGroup) describe() (string, map[string]string) {
	return "the target group " +
		string(g.Name), groupSettings(types.ProtocolEnumTcp, g.Port, g.VPC, types.TargetTypeEnumInstance)
}

func (c *clients) targetGroup(ctx context.Context, name Name) (types.TargetGroup, error) {
	out, err := c.network.DescribeTargetGroups(ctx, &elbv2.DescribeTargetGroupsInput{Names: []string{string(name)}})
	if err != nil {
		return types.TargetGroup{}, err
	}
	if len(out.TargetGroups) == 0 {
		return types.TargetGroup{}, fmt.Errorf("the target group %s: %w", name, errNotYet)
	}
	return out.TargetGroups[0], nil
}

func (g *TargetGroup) find(ctx context.Context) (found observation, err error) {
	group, err := g.targetGroup(ctx, g.Name)
	if err != nil {
		return found, err
	}
	found.arn = sdk.ToString(group.TargetGroupArn)
	found.attributes = map[string]string{}
	found.settings = groupSettings(group.Protocol, int(sdk.ToInt32(group.Port)), sdk.ToString(group.VpcId),
		group.TargetType)
	out, err := g.network.DescribeTargetGroupAttributes(ctx, &elbv2.DescribeTargetGroupAttributesInput{
		TargetGroupArn: group.TargetGroupArn,
	})
	if err != nil {
		return found, err
	}
	for _, attribute := range out.Attributes {
		found.attributes[sdk.ToString(attribute.Key)] = sdk.ToString(attribute.Value)
	}
	return found, nil
}

func (g *TargetGroup) create(ctx context.Context, tags []types.Tag) (string, error) {
	in := &elbv2.CreateTargetGroupInput{
		Name:       new(string(g.Name)),
		Protocol:   types.ProtocolEnumTcp,
		Port:       new(int32(g.Port)),
		VpcId:      &g.VPC,
		TargetType: types.TargetTypeEnumInstance,
		Tags:       tags,
	}
	if check := g.HealthCheck; check != nil {
		const longestTimeout = 10 // AWS's default, which must be less than the interval
		in.HealthCheckIntervalSeconds = new(int32(check.Interval))
		in.HealthCheckTimeoutSeconds = new(int32(min(longestTimeout, check.Interval-1)))
		in.HealthyThresholdCount = new(int32(check.Healthy))
		in.UnhealthyThresholdCount = new(int32(check.Unhealthy))
	}
	out, err := g.network.CreateTargetGroup(ctx, in)
	if err != nil {
		return "", err
	}
	return sdk.ToString(out.TargetGroups[0].TargetGroupArn), nil
}

func (g *TargetGroup) configure(ctx context.Context, arn string, attributes map[string]string) error {
	in := &elbv2.ModifyTargetGroupAttributesInput{TargetGroupArn: &arn}
	for key, value := range attributes {
		in.Attributes = append(in.Attributes, types.TargetGroupAttribute{Key: &key, Value: &value})
	}
	_, err := g.network.ModifyTargetGroupAttributes(ctx, in)
	return err
}

// A group stays in use for a moment after its listener has gone.
func (g *TargetGroup) remove(ctx context.Context, arn string) error {
	inUse := func(err error) bool { return errors.As(err, new(*types.ResourceInUseException)) }
	return wait.While(ctx, time.Minute, inUse, func() error {
		_, err := g.network.DeleteTargetGroup(ctx, &elbv2.DeleteTargetGroupInput{TargetGroupArn: &arn})
		return err
	})
}
