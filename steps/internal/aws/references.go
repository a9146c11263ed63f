package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/migrate/migrate/engine/kind"
)

// Search is the arguments that say what to look for in Route 53.
type Search struct {
	API
	Names  []string `arg:"names,required" doc:"DNS names of the load balancer."`
	Except string   `arg:"except" doc:"Name of a record that is allowed to point at the load balancer."`
}

// References is the data on what leads to a balancer.
type References struct {
	Search
	Places []string `out:"places" doc:"Description of each record and health check that was found."`
}

const searchExample = `
  via     = "local"
  account = data.aws
  names   = [data.old.dns_name]
}
`

// ReferencesKind defines the data "aws_references".
func ReferencesKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name: "aws_references",
		Data: &References{Search: Search{API: API{Sessions: sessions}}},
		Summary: "Lists the Route 53 records, in any hosted zone, and the health checks that point at a load " +
			"balancer.",
		Example: accountExample + "\n" + clbExample + "\n" + `data "aws_references" "left" {` + searchExample,
	}
}

var _ kind.Volatile = (*References)(nil)

// ChangesByItself implements kind.Volatile.
func (*References) ChangesByItself() {}

// Read implements kind.Data.
func (r *References) Read(ctx context.Context, _ kind.Request) (err error) {
	r.Places, err = r.places(ctx)
	return err
}

// Unreferenced is the check that there are none.
type Unreferenced struct{ Search }

// UnreferencedKind defines the check "aws_unreferenced".
func UnreferencedKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_unreferenced",
		Check:   &Unreferenced{Search{API: API{Sessions: sessions}}},
		Summary: "Passes when no Route 53 record or health check points at a load balancer.",
		Example: accountExample + "\n" + clbExample + "\n" + `check "aws_unreferenced" "unused" {` + searchExample,
	}
}

// Check implements kind.Check.
func (u *Unreferenced) Check(ctx context.Context, _ kind.Request) error {
	places, err := u.places(ctx)
	if len(places) > 0 {
		return kind.Permanent(fmt.Errorf("in Route 53, these still name %s: %s. Repoint or delete them, and wait "+
			"for their TTL. Then: migrate resume", list(u.Names), list(places)))
	}
	return err
}

func (s *Search) isWanted(name string) bool {
	return slices.ContainsFunc(s.Names, func(wanted string) bool { return plainName(wanted) == plainName(name) })
}

func (s *Search) places(ctx context.Context) (places []string, err error) {
	if err := s.connect(ctx); err != nil || len(s.Names) == 0 {
		return nil, err
	}
	zones, err := s.hostedZones(ctx)
	if err != nil {
		return nil, err
	}
	for _, zone := range zones {
		sets, err := all(ctx,
			route53.NewListResourceRecordSetsPaginator(s.dns, &route53.ListResourceRecordSetsInput{
				HostedZoneId: zone.Id,
			}), func(page *route53.ListResourceRecordSetsOutput) []types.ResourceRecordSet {
				return page.ResourceRecordSets
			})
		if err != nil {
			return nil, err
		}
		for _, set := range sets {
			name := plainName(sdk.ToString(set.Name))
			if isPointer(set) && s.isWanted(record{"", set}.target().Name) && !strings.EqualFold(name, s.Except) {
				places = append(places, "the record "+name)
			}
		}
	}
	checks, err := all(ctx, route53.NewListHealthChecksPaginator(s.dns, &route53.ListHealthChecksInput{}),
		func(page *route53.ListHealthChecksOutput) []types.HealthCheck { return page.HealthChecks })
	for _, check := range checks {
		if c := check.HealthCheckConfig; c != nil && s.isWanted(sdk.ToString(c.FullyQualifiedDomainName)) {
			places = append(places, "the health check "+sdk.ToString(check.Id))
		}
	}
	return sorted(places), err
}
