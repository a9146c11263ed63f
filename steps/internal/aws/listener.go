package aws

import (
	"context"
	"fmt"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/engine/kind"
)

// Listener is the step that forwards a TCP port of an NLB to a target group.
type Listener struct {
	Managed
	NLB         Name              `arg:"nlb,required" doc:"Name of the Network Load Balancer."`
	Port        int               `arg:"port,required" doc:"Port to listen on."`
	TargetGroup Name              `arg:"target_group,required" doc:"Name of the target group to forward to."`
	Attributes  map[string]string `arg:"attributes" doc:"Listener attributes, by key."`
}

// ListenerKind defines the step "aws_listener".
func ListenerKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_listener",
		Step:    &Listener{Managed: Managed{API: API{Sessions: sessions}}},
		Scope:   kind.Resource,
		Summary: "Creates a TCP listener on a Network Load Balancer.",
		Example: accountExample + `
step "aws_listener" "listener" {
  via          = "local"
  account      = data.aws
  nlb          = "api"
  port         = 6443
  target_group = "api"
}
`,
	}
}

var _ kind.Applier = (*Listener)(nil)

// Plan implements kind.Step.
func (l *Listener) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return l.plan(ctx, req, l, l.Attributes)
}

func (l *Listener) describe() (string, map[string]string) {
	return fmt.Sprintf("the listener on port %d of %s", l.Port, l.NLB), map[string]string{
		"protocol":     "TCP",
		"target group": string(l.TargetGroup),
	}
}

func (c *clients) listeners(ctx context.Context, balancer *string) ([]types.Listener, error) {
	return all(ctx,
		elbv2.NewDescribeListenersPaginator(c.network, &elbv2.DescribeListenersInput{LoadBalancerArn: balancer}),
		func(page *elbv2.DescribeListenersOutput) []types.Listener { return page.Listeners })
}

// forwardsTo lists the ARNs of a listener's target groups.
func forwardsTo(listener types.Listener) (arns []string) {
	for _, action := range listener.DefaultActions {
		arns = append(arns, sdk.ToString(action.TargetGroupArn))
		if action.ForwardConfig != nil {
			for _, group := range action.ForwardConfig.TargetGroups {
				arns = append(arns, sdk.ToString(group.TargetGroupArn))
			}
		}
	}
	return without(arns, []string{""})
}

// groupName takes the middle of arn:...:targetgroup/NAME/ID.
func groupName(arn string) string {
	_, rest, _ := strings.Cut(arn, "/")
	name, _, _ := strings.Cut(rest, "/")
	return name
}

func (l *Listener) find(ctx context.Context) (observation, error) {
	balancer, err := l.balancer(ctx, l.NLB)
	if err != nil {
		return observation{}, err
	}
	listeners, err := l.listeners(ctx, balancer.LoadBalancerArn)
	if err != nil {
		return observation{}, err
	}
	for _, listener := range listeners {
		if int(sdk.ToInt32(listener.Port)) != l.Port {
			continue
		}
		var groups []string
		for _, arn := range forwardsTo(listener) {
			groups = append(groups, groupName(arn))
		}
		attributes, err := l.readAttributes(ctx, listener.ListenerArn)
		return observation{
			arn:        sdk.ToString(listener.ListenerArn),
			settings:   map[string]string{"protocol": string(listener.Protocol), "target group": list(groups)},
			attributes: attributes,
		}, err
	}
	return observation{}, errNotYet
}

// readAttributes asks only if the step has some.
func (l *Listener) readAttributes(ctx context.Context, arn *string) (map[string]string, error) {
	attributes := map[string]string{}
	if len(l.Attributes) == 0 {
		return attributes, nil
	}
	out, err := l.network.DescribeListenerAttributes(ctx, &elbv2.DescribeListenerAttributesInput{ListenerArn: arn})
	if err != nil {
		return nil, err
	}
	for _, attribute := range out.Attributes {
		attributes[sdk.ToString(attribute.Key)] = sdk.ToString(attribute.Value)
	}
	return attributes, nil
}

func (l *Listener) create(ctx context.Context, tags []types.Tag) (arn string, err error) {
	err = eventually(ctx, func() error {
		balancer, err := l.balancer(ctx, l.NLB)
		if err != nil {
			return err
		}
		group, err := l.targetGroup(ctx, l.TargetGroup)
		if err != nil {
			return err
		}
		out, err := l.network.CreateListener(ctx, &elbv2.CreateListenerInput{
			LoadBalancerArn: balancer.LoadBalancerArn,
			Protocol:        types.ProtocolEnumTcp,
			Port:            new(int32(l.Port)),
			Tags:            tags,
			DefaultActions:  []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: group.TargetGroupArn}},
		})
		if err == nil {
			arn = sdk.ToString(out.Listeners[0].ListenerArn)
		}
		return err
	})
	return arn, err
}

func (l *Listener) configure(ctx context.Context, arn string, attributes map[string]string) error {
	in := &elbv2.ModifyListenerAttributesInput{ListenerArn: &arn}
	for key, value := range attributes {
		in.Attributes = append(in.Attributes, types.ListenerAttribute{Key: &key, Value: &value})
	}
	_, err := l.network.ModifyListenerAttributes(ctx, in)
	return err
}

func (l *Listener) remove(ctx context.Context, arn string) error {
	_, err := l.network.DeleteListener(ctx, &elbv2.DeleteListenerInput{ListenerArn: &arn})
	return err
}
