// Package aws is an account in moto whose balancers carry real traffic, through HAProxy on a host of the lab.
package aws

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"sync"
	"syscall"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/conda"
)

// The names are those that rke2-aws-tf and AWS would give.
const (
	Region  = "us-east-1"
	Name    = "lab-rke2-cp" // of both balancers
	OldNLB  = "lab-old"
	Token   = "/lab-rke2/token" // in S3
	Group   = "lab-server-rke2-nodepool"
	CLBName = "internal-" + Name + "-1234567890." + Region + ".elb.amazonaws.com"
	NLBName = Name + "-0123456789abcdef.elb." + Region + ".amazonaws.com"
	OwnName = "api.example.test" // a CNAME in Route 53
)

// Config describes the account: a CLB in front of an Auto Scaling group.
type Config struct {
	Servers  []*lab.Host // its instances
	Ports    []uint16
	Balancer *lab.Host // runs HAProxy
	// FromNLB has an NLB named OldNLB, with no security group, in the CLB's place and under its name in DNS.
	FromNLB bool
}

// A Cloud is the account. Its clients go straight to moto, so call Sync after changing something with them.
type Cloud struct {
	EC2     *ec2.Client
	Scaling *autoscaling.Client
	Classic *elb.Client
	Network *elbv2.Client
	DNS     *route53.Client

	VPC, Subnet, SecurityGroup string
	Instances                  map[string]*lab.Host // by ID

	lab     *lab.Lab
	config  Config
	zone    *string
	moto    *exec.Cmd
	target  *url.URL
	front   http.Server
	drained sync.Map // instance IDs

	// connecting is held by each connection of a Client. A change waits for them, as a balancer's draining does.
	connecting sync.Mutex
	resolvesTo string

	mu        sync.Mutex
	writes    []string
	loseReply func(action string) bool
}

// Start returns once the CLB forwards.
func Start(ctx context.Context, l *lab.Lab, config Config) (*Cloud, error) {
	c := &Cloud{lab: l, config: config, Instances: map[string]*lab.Host{}}
	for _, step := range []func(context.Context) error{c.startMoto, c.startFront, c.seed, c.startProxy, c.Sync} {
		if err := step(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
	}
	return c, nil
}

func (c *Cloud) startMoto(ctx context.Context) error {
	dir, err := conda.AWS()
	if err != nil {
		return err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	c.target = &url.URL{Scheme: "http", Host: free.Addr().String()}
	moto := exec.Command(dir+"/bin/moto_server", "--host", "127.0.0.1", "--port", c.target.Port())
	moto.Env = []string{"AWS_EC2_METADATA_DISABLED=true", "MOTO_EC2_LOAD_DEFAULT_AMIS=false"}
	moto.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := errors.Join(free.Close(), moto.Start()); err != nil {
		return err
	}
	config := sdk.Config{
		Region:           Region,
		BaseEndpoint:     new(c.target.String()),
		Credentials:      credentials.NewStaticCredentialsProvider("test", "test", ""),
		RetryMaxAttempts: 1,
	}
	c.moto = moto
	c.EC2 = ec2.NewFromConfig(config)
	c.Scaling = autoscaling.NewFromConfig(config)
	c.Classic = elb.NewFromConfig(config)
	c.Network = elbv2.NewFromConfig(config)
	c.DNS = route53.NewFromConfig(config)
	return lab.Wait(ctx, "moto", func(ctx context.Context) error {
		_, err := c.DNS.ListHostedZones(ctx, &route53.ListHostedZonesInput{})
		return err
	})
}

// Environment leads a program on the operator's side to this account, and to no other.
func (c *Cloud) Environment() []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + c.front.Addr, "AWS_EC2_METADATA_DISABLED=true", "AWS_REGION=" + Region,
		"AWS_ACCESS_KEY_ID=test", "AWS_SECRET_ACCESS_KEY=test", "AWS_CONFIG_FILE=/dev/null",
		"AWS_SHARED_CREDENTIALS_FILE=/dev/null",
	}
}

// Close ends moto.
func (c *Cloud) Close() error {
	if c.moto != nil {
		_ = c.moto.Process.Kill()
		_ = c.moto.Wait() // which reports the kill
	}
	return c.front.Close()
}
