package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	dns "github.com/aws/aws-sdk-go-v2/service/route53/types"
)

// These leave the account as versions of rke2-aws-tf do.

func (c *Cloud) seedToken(ctx context.Context) error {
	return errors.Join(c.S3(ctx, http.MethodPut, path.Dir(Token)), c.S3(ctx, http.MethodPut, Token))
}

// S3 makes a request with no body.
func (c *Cloud) S3(ctx context.Context, method, path string) error {
	request, err := http.NewRequestWithContext(ctx, method, c.target.String()+path, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=test/20260101/"+Region+"/s3/aws4_request")
	response, err := new(http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return errors.Join(err, response.Body.Close())
}

func (c *Cloud) seedNLB(ctx context.Context) error {
	if !c.config.FromNLB {
		return nil
	}
	groups, err := c.CreateNLB(ctx, OldNLB, types.LoadBalancerSchemeEnumInternal)
	if err != nil {
		return err
	}
	_, detachErr := c.Scaling.DetachLoadBalancers(ctx, &autoscaling.DetachLoadBalancersInput{
		AutoScalingGroupName: new(Group),
		LoadBalancerNames:    []string{Name},
	})
	_, err = c.Scaling.AttachLoadBalancerTargetGroups(ctx, &autoscaling.AttachLoadBalancerTargetGroupsInput{
		AutoScalingGroupName: new(Group),
		TargetGroupARNs:      groups,
	})
	return errors.Join(detachErr, err, c.DeleteCLB(ctx))
}

// DeleteCLB leaves it in the group's list.
func (c *Cloud) DeleteCLB(ctx context.Context) error {
	_, err := c.Classic.DeleteLoadBalancer(ctx, &elb.DeleteLoadBalancerInput{LoadBalancerName: new(Name)})
	return err
}

// CreateNLB makes one as 2.2 to 2.4 do, with no security group, and returns the ARNs of its empty target groups.
func (c *Cloud) CreateNLB(ctx context.Context, name string, scheme types.LoadBalancerSchemeEnum) ([]string, error) {
	nlb, err := c.Network.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name:    &name,
		Type:    types.LoadBalancerTypeEnumNetwork,
		Scheme:  scheme,
		Subnets: []string{c.Subnet},
	})
	if err != nil {
		return nil, err
	}
	var arns []string
	for _, port := range c.config.Ports {
		group, err := c.Network.CreateTargetGroup(ctx, &elbv2.CreateTargetGroupInput{
			Name:     new(fmt.Sprint(name, "-", port)),
			Protocol: types.ProtocolEnumTcp,
			Port:     new(int32(port)),
			VpcId:    &c.VPC,
		})
		if err != nil {
			return nil, err
		}
		arn := group.TargetGroups[0].TargetGroupArn
		arns = append(arns, *arn)
		_, err = c.Network.CreateListener(ctx, &elbv2.CreateListenerInput{
			LoadBalancerArn: nlb.LoadBalancers[0].LoadBalancerArn,
			Protocol:        types.ProtocolEnumTcp,
			Port:            new(int32(port)),
			DefaultActions:  []types.Action{{Type: types.ActionTypeEnumForward, TargetGroupArn: arn}},
		})
		if err != nil {
			return nil, err
		}
	}
	return arns, nil
}

// PointAt changes the record of OwnName.
func (c *Cloud) PointAt(ctx context.Context, balancer string) error {
	_, err := c.DNS.ChangeResourceRecordSets(ctx, &route53.ChangeResourceRecordSetsInput{HostedZoneId: c.zone,
		ChangeBatch: &dns.ChangeBatch{Changes: []dns.Change{{
			Action: dns.ChangeActionUpsert,
			ResourceRecordSet: &dns.ResourceRecordSet{
				Name:            new(OwnName),
				Type:            dns.RRTypeCname,
				TTL:             new(int64(ttl)),
				ResourceRecords: []dns.ResourceRecord{{Value: &balancer}},
			},
		}}}})
	return err
}
