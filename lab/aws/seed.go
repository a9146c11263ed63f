package aws

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	scaling "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbtypes "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing/types"
	"github.com/aws/aws-sdk-go-v2/service/route53"
)

// ttl is that of OwnName, in seconds.
const ttl = 2

func (c *Cloud) seed(ctx context.Context) error {
	for _, step := range []func(context.Context) error{c.seedNetwork, c.seedCLB, c.seedGroup, c.seedRecord,
		c.seedToken, c.seedNLB} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cloud) seedNetwork(ctx context.Context) error {
	cidr := c.lab.PrivateCIDR.String()
	vpc, err := c.EC2.CreateVpc(ctx, &ec2.CreateVpcInput{CidrBlock: &cidr})
	if err != nil {
		return err
	}
	subnet, err := c.EC2.CreateSubnet(ctx, &ec2.CreateSubnetInput{
		VpcId:            vpc.Vpc.VpcId,
		CidrBlock:        &cidr,
		AvailabilityZone: new(Region + "a"),
	})
	if err != nil {
		return err
	}
	group, err := c.EC2.CreateSecurityGroup(ctx, &ec2.CreateSecurityGroupInput{
		VpcId:       vpc.Vpc.VpcId,
		GroupName:   new(Name),
		Description: new(Name),
	})
	if err == nil {
		c.VPC = *vpc.Vpc.VpcId
		c.Subnet = *subnet.Subnet.SubnetId
		c.SecurityGroup = *group.GroupId
	}
	return err
}

func (c *Cloud) seedCLB(ctx context.Context) error {
	in := &elb.CreateLoadBalancerInput{
		LoadBalancerName: new(Name),
		Scheme:           new("internal"),
		Subnets:          []string{c.Subnet},
		SecurityGroups:   []string{c.SecurityGroup},
		Tags:             []elbtypes.Tag{{Key: new("team"), Value: new("platform")}},
	}
	for _, port := range c.config.Ports {
		in.Listeners = append(in.Listeners, elbtypes.Listener{
			Protocol:         new("TCP"),
			LoadBalancerPort: int32(port),
			InstanceProtocol: new("TCP"),
			InstancePort:     new(int32(port)),
		})
	}
	if _, err := c.Classic.CreateLoadBalancer(ctx, in); err != nil {
		return err
	}
	_, err := c.Classic.ConfigureHealthCheck(ctx, &elb.ConfigureHealthCheckInput{LoadBalancerName: new(Name),
		HealthCheck: &elbtypes.HealthCheck{
			Target:             new("TCP:6443"),
			Interval:           new(int32(10)),
			Timeout:            new(int32(3)),
			HealthyThreshold:   new(int32(3)),
			UnhealthyThreshold: new(int32(3)),
		}})
	return err
}

// launchData names a balancer as cloud-init's user data does: in a part of a gzipped MIME message.
func launchData(balancer string) *ec2types.RequestLaunchTemplateData {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, _ = fmt.Fprintf(w, "Content-Type: multipart/mixed; boundary=part\r\n\r\n--part\r\n"+
		"Content-Type: text/x-shellscript\r\n\r\nSERVER=%s\r\naws s3 cp s3:/%s -\r\n--part--\r\n", balancer, Token)
	_ = w.Close() // a buffer takes everything
	return &ec2types.RequestLaunchTemplateData{
		ImageId:      new("ami-12345678"),
		InstanceType: ec2types.InstanceTypeT3Large,
		UserData:     new(base64.StdEncoding.EncodeToString(zipped.Bytes())),
	}
}

// LaunchWith gives the group's launch template a new version that names a balancer.
func (c *Cloud) LaunchWith(ctx context.Context, balancer string) error {
	_, err := c.EC2.CreateLaunchTemplateVersion(ctx, &ec2.CreateLaunchTemplateVersionInput{
		LaunchTemplateName: new(Group),
		LaunchTemplateData: launchData(balancer),
	})
	return err
}

func (c *Cloud) seedGroup(ctx context.Context) error {
	if _, err := c.EC2.CreateLaunchTemplate(ctx, &ec2.CreateLaunchTemplateInput{
		LaunchTemplateName: new(Group),
		LaunchTemplateData: launchData(CLBName),
	}); err != nil {
		return err
	}
	_, err := c.Scaling.CreateAutoScalingGroup(ctx, &autoscaling.CreateAutoScalingGroupInput{
		AutoScalingGroupName: new(Group),
		MinSize:              new(int32(0)),
		MaxSize:              new(int32(9)),
		VPCZoneIdentifier:    &c.Subnet,
		LoadBalancerNames:    []string{Name},
		LaunchTemplate: &scaling.LaunchTemplateSpecification{
			LaunchTemplateName: new(Group),
			Version:            new("$Latest"),
		},
	})
	if err != nil {
		return err
	}
	var ids []string
	for _, h := range c.config.Servers {
		out, err := c.EC2.RunInstances(ctx, &ec2.RunInstancesInput{
			ImageId:          new("ami-12345678"),
			MinCount:         new(int32(1)),
			MaxCount:         new(int32(1)),
			SubnetId:         &c.Subnet,
			PrivateIpAddress: new(h.Private.String()),
		})
		if err != nil {
			return err
		}
		ids = append(ids, *out.Instances[0].InstanceId)
		c.Instances[*out.Instances[0].InstanceId] = h
	}
	if _, err := c.Scaling.AttachInstances(ctx, &autoscaling.AttachInstancesInput{
		AutoScalingGroupName: new(Group),
		InstanceIds:          ids,
	}); err != nil {
		return err
	}
	// One is suspended from the start, and must stay so.
	_, err = c.Scaling.SuspendProcesses(ctx, &autoscaling.SuspendProcessesInput{
		AutoScalingGroupName: new(Group),
		ScalingProcesses:     []string{"AZRebalance"},
	})
	return err
}

func (c *Cloud) seedRecord(ctx context.Context) error {
	zone, err := c.DNS.CreateHostedZone(ctx, &route53.CreateHostedZoneInput{
		Name:            new("example.test"),
		CallerReference: new("lab"),
	})
	if err != nil {
		return err
	}
	c.zone = zone.HostedZone.Id
	return c.PointAt(ctx, CLBName)
}
