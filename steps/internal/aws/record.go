package aws

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/route53"
	"github.com/aws/aws-sdk-go-v2/service/route53/types"

	"github.com/migrate/migrate/engine/kind"
)

// Records is the arguments that name the CNAME and alias records of a name.
type Records struct {
	API
	Name   string `arg:"name,required" doc:"DNS name of the record."`
	ZoneID string `arg:"zone_id" doc:"ID of the hosted zone. By default, every public or private zone that has the name."`
}

type record struct {
	zone string
	types.ResourceRecordSet
}

// target is where a record points.
type target struct {
	Name string `json:"name"`
	Zone string `json:"zone,omitempty"` // of an alias
}

// plainName is a DNS name as it is compared.
func plainName(name string) string {
	return strings.TrimPrefix(strings.ToLower(strings.TrimSuffix(strings.ReplaceAll(name, `\052`, "*"), ".")),
		"dualstack.")
}

func (r record) key() string {
	return strings.TrimSpace(fmt.Sprintf("%s in %s %s", r.Type, r.zone, sdk.ToString(r.SetIdentifier)))
}

func (r record) target() target {
	if r.AliasTarget != nil {
		return target{sdk.ToString(r.AliasTarget.DNSName), sdk.ToString(r.AliasTarget.HostedZoneId)}
	}
	return target{Name: sdk.ToString(r.ResourceRecords[0].Value)}
}

func (r record) pointsAt(name string) bool { return plainName(r.target().Name) == plainName(name) }

func (r record) pointedAt(to target) record {
	if r.AliasTarget != nil {
		r.AliasTarget = &types.AliasTarget{
			DNSName:              &to.Name,
			HostedZoneId:         &to.Zone,
			EvaluateTargetHealth: r.AliasTarget.EvaluateTargetHealth,
		}
	} else {
		r.ResourceRecords = []types.ResourceRecord{{Value: &to.Name}}
	}
	return r
}

// ttl is a minute for an alias, which has that of the balancer.
func (r record) ttl() time.Duration {
	if r.AliasTarget != nil {
		return time.Minute
	}
	return time.Duration(sdk.ToInt64(r.TTL)) * time.Second
}

func (r *Records) find(ctx context.Context) (found []record, err error) {
	if err := r.connect(ctx); err != nil {
		return nil, err
	}
	zones, err := r.zones(ctx)
	if err != nil {
		return nil, err
	}
	for _, zone := range zones {
		// The listing starts at the name, and goes on to others.
		pages := route53.NewListResourceRecordSetsPaginator(r.dns, &route53.ListResourceRecordSetsInput{
			HostedZoneId:    &zone,
			StartRecordName: &r.Name,
		})
		for more := true; more && pages.HasMorePages(); {
			page, err := pages.NextPage(ctx)
			if err != nil {
				return nil, err
			}
			for _, set := range page.ResourceRecordSets {
				more = plainName(sdk.ToString(set.Name)) == plainName(r.Name)
				if more && isPointer(set) {
					found = append(found, record{zone, set})
				}
			}
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("no hosted zone of the account %s has a CNAME or an alias record for %s",
			r.Account.ID, r.Name)
	}
	return found, nil
}

func isPointer(set types.ResourceRecordSet) bool {
	return set.AliasTarget != nil || set.Type == types.RRTypeCname
}

func (c *clients) hostedZones(ctx context.Context) ([]types.HostedZone, error) {
	return all(ctx, route53.NewListHostedZonesPaginator(c.dns, &route53.ListHostedZonesInput{}),
		func(page *route53.ListHostedZonesOutput) []types.HostedZone { return page.HostedZones })
}

func (r *Records) zones(ctx context.Context) (ids []string, err error) {
	if r.ZoneID != "" {
		return []string{r.ZoneID}, nil
	}
	zones, err := r.hostedZones(ctx)
	for _, zone := range zones {
		if strings.HasSuffix("."+plainName(r.Name), "."+plainName(sdk.ToString(zone.Name))) {
			ids = append(ids, strings.TrimPrefix(sdk.ToString(zone.Id), "/hostedzone/"))
		}
	}
	slices.Sort(ids)
	return ids, err
}

// RecordData is the data on where a name points.
type RecordData struct {
	Records
	Targets []string `out:"targets" doc:"DNS names that the CNAME and alias records point at."`
	TTL     int      `out:"ttl" doc:"Longest TTL of the records, in seconds."`
}

// RecordDataKind defines the data "aws_record".
func RecordDataKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:    "aws_record",
		Data:    &RecordData{Records: Records{API: API{Sessions: sessions}}},
		Summary: "Reads the CNAME and alias records of a name in Route 53.",
		Example: accountExample + `
data "aws_record" "api" {
  via     = "local"
  account = data.aws
  name    = "api.example.test"
}
`,
	}
}

// Read implements kind.Data.
func (d *RecordData) Read(ctx context.Context, _ kind.Request) error {
	found, err := d.find(ctx)
	for _, r := range found {
		d.Targets = sorted(append(d.Targets, plainName(r.target().Name)))
		d.TTL = max(d.TTL, int(r.ttl().Seconds()))
	}
	return err
}
