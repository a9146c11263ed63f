// Package aws holds the kinds that change load balancers, Auto Scaling groups and
// DNS records. They call AWS from the controller, and name what they work on, so
// that a plan can speak of resources that do not exist yet.
package aws

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	elb "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancing"
	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/migrate/migrate/engine/kind"
)

// Account is the data that says where the other kinds work. It is journalled, so that a
// rollback under other credentials is refused, and does not find nothing to undo.
type Account struct {
	ID      string `json:"id" out:"id" doc:"ID of the AWS account."`
	Region  string `json:"region" out:"region" doc:"AWS region in use."`
	Profile string `json:"profile" out:"profile" doc:"AWS profile in use, if any."`
}

// Login is the data kind that yields an Account.
type Login struct {
	WantRegion  string `arg:"region" doc:"AWS region to use instead of the one from the environment or the profile."`
	WantProfile string `arg:"profile" doc:"AWS profile to use instead of AWS_PROFILE."`
	Account
}

// LoginKind defines the data "aws_account".
func LoginKind() kind.Kind {
	return kind.Kind{
		Name:  "aws_account",
		Data:  &Login{},
		Scope: kind.Resource,
		Summary: "Finds the AWS account and region from the SDK's usual settings. The other AWS kinds take the " +
			"result, and a run refuses credentials for a different account.",
		Example: accountExample,
	}
}

const accountExample = `data "aws_account" "aws" {
  via = "local"
}
`

// Read implements kind.Data.
func (l *Login) Read(ctx context.Context, _ kind.Request) (err error) {
	l.Account, _, err = login(ctx, l.WantRegion, l.WantProfile)
	return err
}

type clients struct {
	ec2     *ec2.Client
	scaling *autoscaling.Client
	classic *elb.Client
	network *elbv2.Client
	dns     *route53.Client
	config  sdk.Config
}

func retryer() sdk.Retryer {
	return retry.AddWithErrorCodes(retry.NewStandard(func(o *retry.StandardOptions) {
		o.MaxAttempts = 8
		o.MaxBackoff = 5 * time.Second
		o.RateLimiter = ratelimit.None
	}), "ResourceContention", "ScalingActivityInProgress")
}

func login(ctx context.Context, region, profile string) (Account, *clients, error) {
	c, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithSharedConfigProfile(profile),
		config.WithRetryer(retryer))
	if errors.As(err, new(config.AssumeRoleTokenProviderNotSetError)) {
		return Account{}, nil, kind.Permanent(errors.New("the AWS profile wants an MFA code, and a run cannot ask " +
			"again when that session ends. Leave the profile out, and first run: " +
			`eval "$(aws configure export-credentials --profile PROFILE --format env)". ` +
			"If those credentials end in mid-run, do so again, and resume"))
	}
	if err != nil {
		return Account{}, nil, kind.Permanent(fmt.Errorf("cannot load the AWS settings: %w", err))
	}
	if c.Region == "" {
		return Account{}, nil, kind.Permanent(
			errors.New("no AWS region is set. Set AWS_REGION, or give the profile one"))
	}
	identity, err := sts.NewFromConfig(c).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return Account{}, nil, kind.Permanent(
			fmt.Errorf("cannot log in to AWS. See that \"aws sts get-caller-identity\" works here: %w", err))
	}
	return Account{sdk.ToString(identity.Account), c.Region, profile},
		&clients{
			ec2.NewFromConfig(c), autoscaling.NewFromConfig(c), elb.NewFromConfig(c), elbv2.NewFromConfig(c),
			route53.NewFromConfig(c), c,
		}, nil
}

// Sessions remembers the clients of each account. The zero value is ready to use.
type Sessions struct {
	mu   sync.Mutex
	open map[Account]*clients
}

// API is the argument that every other kind has. The kinds share their Sessions.
type API struct {
	Account Account `arg:"account,required" doc:"Result of an aws_account block."`
	*Sessions
	*clients // once connected
}

func (a *API) connect(ctx context.Context) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.clients = a.open[a.Account]
	if a.clients != nil {
		return nil
	}
	found, fresh, err := login(ctx, a.Account.Region, a.Account.Profile)
	if err != nil {
		return err
	}
	if found.ID != a.Account.ID {
		return kind.Permanent(fmt.Errorf("the run works in the AWS account %s, but these credentials are for %s. "+
			"Log in to the first", a.Account.ID, found.ID))
	}
	if a.open == nil {
		a.open = map[Account]*clients{}
	}
	a.clients = fresh
	a.open[a.Account] = fresh
	return nil
}
