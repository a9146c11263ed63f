package aws

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"regexp"
	"slices"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	ec2types "github.com/aws/aws-sdk-go-v2/service/ec2/types"

	"github.com/migrate/migrate/engine/kind"
)

// UserData is the check that no instance can be launched with a text in its user data. It looks
// at what each Auto Scaling group launches, and at the latest version of every other launch template.
type UserData struct {
	API
	Lacks   string `arg:"lacks,required" doc:"Text that the user data must not contain."`
	Message string `arg:"message" doc:"Advice to show if the text is found."`
}

// UserDataKind defines the check "aws_user_data".
func UserDataKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_user_data",
		Check: &UserData{API: API{Sessions: sessions}},
		Summary: "Passes when no user data that can be launched contains a text. Searches what each Auto Scaling " +
			"group uses and the latest version of every other launch template, and decodes base64 and gzip.",
		Example: accountExample + "\n" + clbExample + `
check "aws_user_data" "templates" {
  via     = "local"
  account = data.aws
  lacks   = data.old.dns_name
}
`,
	}
}

// Check implements kind.Check.
func (u *UserData) Check(ctx context.Context, _ kind.Request) error {
	if err := u.connect(ctx); err != nil {
		return err
	}
	groups, err := u.groups(ctx)
	if err != nil {
		return err
	}
	launchable, err := u.userData(ctx, groups)
	maps.DeleteFunc(launchable, func(_, data string) bool { return !mentions([]byte(data), u.Lacks) })
	if len(launchable) > 0 {
		return kind.Permanent(fmt.Errorf("%s is still in the user data of %s. %s", u.Lacks,
			list(slices.Collect(maps.Keys(launchable))), cmp.Or(u.Message, "Take it out")))
	}
	return err
}

// userData returns all that can be launched, by where it is, in words.
func (c *clients) userData(ctx context.Context, groups []types.AutoScalingGroup) (map[string]string, error) {
	found := map[string]string{}
	return found, errors.Join(c.templates(ctx, groups, found), c.configurations(ctx, groups, found))
}

func launchedBy(group types.AutoScalingGroup) []*types.LaunchTemplateSpecification {
	specifications := []*types.LaunchTemplateSpecification{group.LaunchTemplate}
	if policy := group.MixedInstancesPolicy; policy != nil && policy.LaunchTemplate != nil {
		specifications = append(specifications, policy.LaunchTemplate.LaunchTemplateSpecification)
		for _, override := range policy.LaunchTemplate.Overrides {
			specifications = append(specifications, override.LaunchTemplateSpecification)
		}
	}
	return slices.DeleteFunc(specifications, func(s *types.LaunchTemplateSpecification) bool { return s == nil })
}

func (c *clients) templates(ctx context.Context, groups []types.AutoScalingGroup, found map[string]string) error {
	templates, err := all(ctx, ec2.NewDescribeLaunchTemplatesPaginator(c.ec2, &ec2.DescribeLaunchTemplatesInput{}),
		func(page *ec2.DescribeLaunchTemplatesOutput) []ec2types.LaunchTemplate { return page.LaunchTemplates })
	if err != nil {
		return err
	}
	for _, template := range templates {
		versions, err := all(ctx,
			ec2.NewDescribeLaunchTemplateVersionsPaginator(c.ec2, &ec2.DescribeLaunchTemplateVersionsInput{
				LaunchTemplateId: template.LaunchTemplateId, Versions: versionsInUse(template, groups),
			}), func(page *ec2.DescribeLaunchTemplateVersionsOutput) []ec2types.LaunchTemplateVersion {
				return page.LaunchTemplateVersions
			})
		if err != nil {
			return err
		}
		for _, version := range versions {
			if data := version.LaunchTemplateData; data != nil {
				place := fmt.Sprintf("the launch template %s (version %d)",
					sdk.ToString(template.LaunchTemplateName), sdk.ToInt64(version.VersionNumber))
				found[place] = sdk.ToString(data.UserData)
			}
		}
	}
	return nil
}

func versionsInUse(template ec2types.LaunchTemplate, groups []types.AutoScalingGroup) (versions []string) {
	for _, group := range groups {
		for _, s := range launchedBy(group) {
			if sdk.ToString(s.LaunchTemplateId) == sdk.ToString(template.LaunchTemplateId) ||
				sdk.ToString(s.LaunchTemplateName) == sdk.ToString(template.LaunchTemplateName) {
				versions = append(versions, cmp.Or(sdk.ToString(s.Version), "$Default"))
			}
		}
	}
	if len(versions) == 0 {
		return []string{"$Latest"}
	}
	return sorted(versions)
}

func (c *clients) configurations(ctx context.Context, groups []types.AutoScalingGroup, found map[string]string) error {
	for _, group := range groups {
		name := sdk.ToString(group.LaunchConfigurationName)
		if name == "" {
			continue
		}
		out, err := c.scaling.DescribeLaunchConfigurations(ctx, &autoscaling.DescribeLaunchConfigurationsInput{
			LaunchConfigurationNames: []string{name},
		})
		if err != nil {
			return err
		}
		for _, configuration := range out.LaunchConfigurations {
			found["the launch configuration "+name] = sdk.ToString(configuration.UserData)
		}
	}
	return nil
}

// encoded is base64 that starts with a line too long to be a word, and may be wrapped or indented.
var encoded = regexp.MustCompile(`(?:[A-Za-z0-9+/]{60,}\s*\n\s*)+[A-Za-z0-9+/]*|[A-Za-z0-9+/]{16,}`)

func mentions(data []byte, text string) bool {
	for layer := range layers(data) {
		if bytes.Contains(bytes.ToLower(layer), bytes.ToLower([]byte(text))) {
			return true
		}
	}
	return false
}

// layers yields data, and what is in the base64 and gzip that cloud-init, MIME and cloud-config put around a script.
func layers(data []byte) iter.Seq[[]byte] {
	const deepest, largest = 6, 16 << 20
	return func(yield func([]byte) bool) {
		for layer, depth := [][]byte{data}, 0; len(layer) > 0 && depth < deepest; depth++ {
			var inner [][]byte
			for _, part := range layer {
				if !yield(part) {
					return
				}
				// What decodes before an error is still worth a look.
				if zipped, err := gzip.NewReader(bytes.NewReader(part)); err == nil {
					plain, _ := io.ReadAll(io.LimitReader(zipped, largest))
					inner = append(inner, plain)
				}
				for _, run := range encoded.FindAll(part, -1) {
					plain, _ := base64.RawStdEncoding.AppendDecode(nil, bytes.Join(bytes.Fields(run), nil))
					inner = append(inner, plain)
				}
			}
			layer = inner
		}
	}
}
