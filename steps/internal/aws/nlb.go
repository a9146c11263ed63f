package aws

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/engine/kind"
)

// Name is that of a balancer or a target group.
type Name string

var validName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9-]{0,30}[a-zA-Z0-9])?$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Name) UnmarshalText(text []byte) error {
	*n = Name(text)
	if !validName.Match(text) {
		return fmt.Errorf("%q is not a name: give at most 32 letters, digits and hyphens, "+
			"with no hyphen at either end, and not a DNS name or an ARN", text)
	}
	return nil
}

// NLB is the step that creates a Network Load Balancer.
type NLB struct {
	Managed
	Name           Name              `arg:"name,required" doc:"Name of the load balancer."`
	Subnets        []string          `arg:"subnets,required" doc:"IDs of the load balancer's subnets."`
	SecurityGroups []string          `arg:"security_groups" doc:"IDs of the load balancer's security groups. They are set only when it is created."`
	Internal       bool              `arg:"internal" doc:"Whether the load balancer gets only private addresses."`
	Attributes     map[string]string `arg:"attributes" doc:"Load balancer attributes, by key."`

	DNSName string `out:"dns_name" doc:"DNS name of the load balancer."`
	ZoneID  string `out:"zone_id" doc:"ID of the hosted zone of dns_name, for an alias record."`
}

// NLBKind defines the step "aws_nlb".
func NLBKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_nlb",
		Step:    &NLB{Managed: Managed{API: API{Sessions: sessions}}},
		Scope:   kind.Resource,
		Summary: "Creates a Network Load Balancer (NLB), and waits until it is active.",
		Example: accountExample + "\n" + nlbExample,
	}
}

const nlbExample = `step "aws_nlb" "nlb" {
  via      = "local"
  account  = data.aws
  name     = "api"
  subnets  = ["subnet-0123456789abcdef0"]
  internal = true
}
`

var _ kind.Applier = (*NLB)(nil)

// Plan implements kind.Step.
func (n *NLB) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if strings.HasPrefix(string(n.Name), "internal-") {
		return kind.Change{}, kind.Permanent(errors.New(`AWS refuses a balancer's name that starts with "internal-". ` +
			`Choose another`))
	}
	return n.plan(ctx, req, n, n.Attributes)
}

func (n *NLB) scheme() types.LoadBalancerSchemeEnum {
	if n.Internal {
		return types.LoadBalancerSchemeEnumInternal
	}
	return types.LoadBalancerSchemeEnumInternetFacing
}

func (n *NLB) describe() (string, map[string]string) {
	settings := map[string]string{"type": "network", "scheme": string(n.scheme()), "subnets": list(n.Subnets)}
	if len(n.SecurityGroups) > 0 {
		settings["security groups"] = list(n.SecurityGroups)
	}
	return "the NLB " + string(n.Name), settings
}

func (c *clients) balancer(ctx context.Context, name Name) (types.LoadBalancer, error) {
	out, err := c.network.DescribeLoadBalancers(ctx, &elbv2.DescribeLoadBalancersInput{Names: []string{string(name)}})
	if err != nil {
		return types.LoadBalancer{}, err
	}
	if len(out.LoadBalancers) == 0 {
		return types.LoadBalancer{}, fmt.Errorf("the NLB %s: %w", name, errNotYet)
	}
	return out.LoadBalancers[0], nil
}

func (n *NLB) find(ctx context.Context) (found observation, err error) {
	b, err := n.balancer(ctx, n.Name)
	if err != nil {
		return found, err
	}
	n.DNSName = strings.ToLower(sdk.ToString(b.DNSName))
	n.ZoneID = sdk.ToString(b.CanonicalHostedZoneId)
	found = observation{
		arn:        sdk.ToString(b.LoadBalancerArn),
		settings:   map[string]string{"type": string(b.Type), "scheme": string(b.Scheme)},
		attributes: map[string]string{},
	}
	if b.State != nil && b.State.Code != types.LoadBalancerStateEnumActive {
		found.pendingState = strings.TrimSpace(string(b.State.Code) + " " + sdk.ToString(b.State.Reason))
		found.failed = b.State.Code == types.LoadBalancerStateEnumFailed
	}
	out, err := n.network.DescribeLoadBalancerAttributes(ctx, &elbv2.DescribeLoadBalancerAttributesInput{
		LoadBalancerArn: b.LoadBalancerArn,
	})
	if err != nil {
		return found, err
	}
	for _, attribute := range out.Attributes {
		found.attributes[sdk.ToString(attribute.Key)] = sdk.ToString(attribute.Value)
	}
	return found, nil
}

func (n *NLB) create(ctx context.Context, tags []types.Tag) (string, error) {
	in := &elbv2.CreateLoadBalancerInput{
		Name:    new(string(n.Name)),
		Type:    types.LoadBalancerTypeEnumNetwork,
		Scheme:  n.scheme(),
		Subnets: n.Subnets,
		Tags:    tags,
	}
	if len(n.SecurityGroups) > 0 {
		in.SecurityGroups = n.SecurityGroups
	}
	out, err := n.network.CreateLoadBalancer(ctx, in)
	if err != nil {
		return "", err
	}
	return sdk.ToString(out.LoadBalancers[0].LoadBalancerArn), nil
}

func (n *NLB) configure(ctx context.Context, arn string, attributes map[string]string) error {
	in := &elbv2.ModifyLoadBalancerAttributesInput{LoadBalancerArn: &arn}
	for key, value := range attributes {
		in.Attributes = append(in.Attributes, types.LoadBalancerAttribute{Key: &key, Value: &value})
	}
	_, err := n.network.ModifyLoadBalancerAttributes(ctx, in)
	return err
}

func (n *NLB) remove(ctx context.Context, arn string) error {
	_, err := n.network.DeleteLoadBalancer(ctx, &elbv2.DeleteLoadBalancerInput{LoadBalancerArn: &arn})
	return err
}
