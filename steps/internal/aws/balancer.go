package aws

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"

	"github.com/migrate/migrate/engine/kind"
)

// Balancer is what the data on either sort of balancer have in common.
type Balancer struct {
	API
	Name     Name `arg:"name,required" doc:"Name of the load balancer."`
	Required bool `arg:"required" doc:"Whether the load balancer must exist."`

	Exists         bool              `out:"exists" doc:"Whether the load balancer exists."`
	DNSName        string            `out:"dns_name" doc:"DNS name of the load balancer."`
	VPC            string            `out:"vpc" doc:"ID of the load balancer's VPC."`
	Subnets        []string          `out:"subnets" doc:"IDs of the load balancer's subnets."`
	SecurityGroups []string          `out:"security_groups" doc:"IDs of the load balancer's security groups."`
	Internal       bool              `out:"internal" doc:"Whether the load balancer has only private addresses."`
	Listeners      map[string]string `out:"listeners" doc:"Protocol of each listener, by port."`
	InstancePorts  map[string]int    `out:"instance_ports" doc:"Instance port of each listener, by load balancer port."`
	Tags           map[string]string `out:"tags" doc:"Tags of the load balancer, except AWS's own."`
}

func (b *Balancer) missing(sort string, err error) error {
	if notFound(err) && b.Required {
		return fmt.Errorf("the account %s has no %s named %s in %s. Check the name, the region and the profile",
			b.Account.ID, sort, b.Name, b.Account.Region)
	}
	return unlessAbsent(err)
}

// CLBData is the data on a Classic Load Balancer.
type CLBData struct {
	Balancer
	HealthCheck *HealthCheck `out:"health_check" doc:"Health check settings, in the form that aws_target_group takes."`
	IdleTimeout int          `out:"idle_timeout" doc:"Idle timeout of connections, in seconds."`
}

// CLBDataKind defines the data "aws_clb".
func CLBDataKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_clb",
		Data:    &CLBData{Balancer: Balancer{API: API{Sessions: sessions}, Required: true}},
		Summary: "Reads a Classic Load Balancer (CLB).",
		Example: accountExample + "\n" + clbExample,
	}
}

const clbExample = `data "aws_clb" "old" {
  via     = "local"
  account = data.aws
  name    = "api"
}
`

func (c *clients) clb(ctx context.Context, name Name) (types.LoadBalancerDescription, error) {
	out, err := c.classic.DescribeLoadBalancers(ctx, &elb.DescribeLoadBalancersInput{
		LoadBalancerNames: []string{string(name)},
	})
	if err != nil {
		return types.LoadBalancerDescription{}, err
	}
	if len(out.LoadBalancerDescriptions) == 0 {
		return types.LoadBalancerDescription{}, errNotYet
	}
	return out.LoadBalancerDescriptions[0], nil
}

// Read implements kind.Data.
func (d *CLBData) Read(ctx context.Context, _ kind.Request) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	b, err := d.clb(ctx, d.Name)
	if err != nil {
		return d.missing("Classic Load Balancer", err)
	}
	d.Exists = true
	d.DNSName = strings.ToLower(sdk.ToString(b.DNSName))
	d.VPC = sdk.ToString(b.VPCId)
	d.Internal = sdk.ToString(b.Scheme) == "internal"
	d.Subnets = sorted(b.Subnets)
	d.SecurityGroups = sorted(b.SecurityGroups)
	d.Listeners = map[string]string{}
	d.InstancePorts = map[string]int{}
	for _, description := range b.ListenerDescriptions {
		port := fmt.Sprint(description.Listener.LoadBalancerPort)
		d.Listeners[port] = strings.ToUpper(sdk.ToString(description.Listener.Protocol))
		d.InstancePorts[port] = int(sdk.ToInt32(description.Listener.InstancePort))
	}
	if check := b.HealthCheck; check != nil && sdk.ToInt32(check.Interval) > 0 {
		d.HealthCheck = &HealthCheck{
			Interval:  int(sdk.ToInt32(check.Interval)),
			Healthy:   int(sdk.ToInt32(check.HealthyThreshold)),
			Unhealthy: int(sdk.ToInt32(check.UnhealthyThreshold)),
		}
	}
	return errors.Join(d.readTags(ctx), d.readIdleTimeout(ctx))
}

func (b *Balancer) noteTag(key, value *string) {
	if b.Tags == nil {
		b.Tags = map[string]string{}
	}
	if name := sdk.ToString(key); !strings.HasPrefix(name, "aws:") {
		b.Tags[name] = sdk.ToString(value)
	}
}

func (d *CLBData) readTags(ctx context.Context) error {
	out, err := d.classic.DescribeTags(ctx, &elb.DescribeTagsInput{LoadBalancerNames: []string{string(d.Name)}})
	if err != nil {
		return err
	}
	for _, description := range out.TagDescriptions {
		for _, tag := range description.Tags {
			d.noteTag(tag.Key, tag.Value)
		}
	}
	return nil
}

func (d *CLBData) readIdleTimeout(ctx context.Context) error {
	out, err := d.classic.DescribeLoadBalancerAttributes(ctx, &elb.DescribeLoadBalancerAttributesInput{
		LoadBalancerName: new(string(d.Name)),
	})
	if err == nil && out.LoadBalancerAttributes != nil && out.LoadBalancerAttributes.ConnectionSettings != nil {
		d.IdleTimeout = int(sdk.ToInt32(out.LoadBalancerAttributes.ConnectionSettings.IdleTimeout))
	}
	return err
}

// NLBData is the data on a Network Load Balancer.
type NLBData struct {
	Balancer
	TargetGroups []string `out:"target_groups" doc:"Names of the load balancer's target groups."`
	Targets      []string `out:"targets" doc:"IDs of the instances in any of the target groups."`
}

// NLBDataKind defines the data "aws_nlb".
func NLBDataKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_nlb",
		Data:    &NLBData{Balancer: Balancer{API: API{Sessions: sessions}, Required: true}},
		Summary: "Reads a Network Load Balancer (NLB).",
		Example: accountExample + `
data "aws_nlb" "existing" {
  via      = "local"
  account  = data.aws
  name     = "api"
  required = false
}
`,
	}
}

// Read implements kind.Data.
func (d *NLBData) Read(ctx context.Context, _ kind.Request) error {
	if err := d.connect(ctx); err != nil {
		return err
	}
	b, err := d.balancer(ctx, d.Name)
	if err != nil {
		return d.missing("Network Load Balancer", err)
	}
	d.Exists = true
	d.DNSName = strings.ToLower(sdk.ToString(b.DNSName))
	d.VPC = sdk.ToString(b.VpcId)
	d.Internal = b.Scheme == "internal"
	d.SecurityGroups = sorted(b.SecurityGroups)
	d.Listeners = map[string]string{}
	for _, zone := range b.AvailabilityZones {
		d.Subnets = sorted(append(d.Subnets, sdk.ToString(zone.SubnetId)))
	}
	if err := errors.Join(d.readListeners(ctx, b.LoadBalancerArn), d.readTags(ctx, b.LoadBalancerArn)); err != nil {
		return err
	}
	for _, name := range d.TargetGroups {
		targets, err := groupPool{d.clients, Name(name)}.targets(ctx)
		if err != nil {
			return err
		}
		d.Targets = sorted(slices.AppendSeq(d.Targets, maps.Keys(targets)))
	}
	return nil
}

func (d *NLBData) readListeners(ctx context.Context, balancer *string) error {
	d.InstancePorts = map[string]int{}
	listeners, err := d.listeners(ctx, balancer)
	for _, listener := range listeners {
		port := fmt.Sprint(sdk.ToInt32(listener.Port))
		d.Listeners[port] = string(listener.Protocol)
		for _, arn := range forwardsTo(listener) {
			group, err := d.targetGroup(ctx, Name(groupName(arn)))
			if err != nil {
				return err
			}
			d.TargetGroups = sorted(append(d.TargetGroups, groupName(arn)))
			d.InstancePorts[port] = int(sdk.ToInt32(group.Port))
		}
	}
	return err
}

func (d *NLBData) readTags(ctx context.Context, arn *string) error {
	tags, err := d.tagsOf(ctx, sdk.ToString(arn))
	for _, tag := range tags {
		d.noteTag(tag.Key, tag.Value)
	}
	return err
}

// DeleteCLB is the step that deletes a Classic Load Balancer.
type DeleteCLB struct {
	API
	Name Name `arg:"name,required" doc:"Name of the load balancer."`
}

// DeleteCLBKind defines the step "aws_delete_clb".
func DeleteCLBKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_delete_clb",
		Step:    &DeleteCLB{API: API{Sessions: sessions}},
		Scope:   kind.Resource,
		Summary: "Deletes a Classic Load Balancer. This step is irreversible.",
		Example: accountExample + `
step "aws_delete_clb" "delete" {
  via     = "local"
  account = data.aws
  name    = "api"
}
`,
	}
}

var _ kind.Applier = (*DeleteCLB)(nil)

// Plan implements kind.Step.
func (d *DeleteCLB) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := d.connect(ctx); err != nil || req.Direction == kind.Rollback {
		return kind.Change{}, err
	}
	b, err := d.clb(ctx, d.Name)
	if err != nil {
		return kind.Change{}, unlessAbsent(err)
	}
	return kind.Change{
		Pending:      true,
		Irreversible: true,
		Summary: fmt.Sprintf("delete the CLB %s, whose name %s can never be had again", d.Name,
			sdk.ToString(b.DNSName)),
	}, nil
}

// Apply implements kind.Applier.
func (d *DeleteCLB) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	_, err := d.classic.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: new(string(d.Name))})
	return outcome(err)
}
