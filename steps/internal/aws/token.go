package aws

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	signer "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/migrate/migrate/engine/kind"
)

// Token is the check that the join token which new nodes fetch from S3 is there.
type Token struct {
	API
	Names []string `arg:"names,required" doc:"DNS names of the cluster's load balancers. Only user data that contains one of them is searched."`
}

// TokenKind defines the check "aws_join_token".
func TokenKind(sessions *Sessions) kind.Kind {
	return kind.Kind{
		Name:  "aws_join_token",
		Check: &Token{API: API{Sessions: sessions}},
		Summary: "Passes when every `s3://BUCKET/token` in the cluster's user data exists. The check lists the " +
			"object, and does not read it.",
		Example: accountExample + "\n" + clbExample + `
check "aws_join_token" "token" {
  via     = "local"
  account = data.aws
  names   = [data.old.dns_name]
}
`,
	}
}

var tokenObject = regexp.MustCompile(`s3://([a-z0-9.-]+)/token\b`)

// Check implements kind.Check.
func (t *Token) Check(ctx context.Context, _ kind.Request) error {
	if err := t.connect(ctx); err != nil {
		return err
	}
	groups, err := t.groups(ctx)
	if err != nil {
		return err
	}
	launchable, err := t.userData(ctx, groups)
	var buckets []string
	for _, data := range launchable {
		if !slices.ContainsFunc(t.Names, func(name string) bool { return mentions([]byte(data), name) }) {
			continue
		}
		for layer := range layers([]byte(data)) {
			for _, match := range tokenObject.FindAllSubmatch(layer, -1) {
				buckets = append(buckets, string(match[1]))
			}
		}
	}
	for _, bucket := range sorted(buckets) {
		if err := t.requireToken(ctx, bucket); err != nil {
			return err
		}
	}
	return err
}

// requireToken signs its one request itself, because the S3 client would add megabytes to the program.
func (t *Token) requireToken(ctx context.Context, bucket string) error {
	endpoint := "https://s3." + t.config.Region + ".amazonaws.com"
	if strings.HasPrefix(t.config.Region, "cn-") {
		endpoint += ".cn"
	}
	endpoint = cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), sdk.ToString(t.config.BaseEndpoint), endpoint)
	url := strings.TrimSuffix(endpoint, "/") + "/" + bucket + "?list-type=2&max-keys=1&prefix=token"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	credentials, err := t.config.Credentials.Retrieve(ctx)
	if err != nil {
		return err
	}
	noBody := fmt.Sprintf("%x", sha256.Sum256(nil))
	request.Header.Set("X-Amz-Content-Sha256", noBody)
	err = signer.NewSigner().SignHTTP(ctx, credentials, request, noBody, "s3", t.config.Region, time.Now())
	if err != nil {
		return err
	}
	response, err := cmp.Or[sdk.HTTPClient](t.config.HTTPClient, http.DefaultClient).Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	listing, err := io.ReadAll(io.LimitReader(response.Body, 1<<20))
	switch {
	case err != nil || bytes.Contains(listing, []byte("<Key>token</Key>")):
		return err
	case response.StatusCode != http.StatusOK && response.StatusCode != http.StatusNotFound:
		return fmt.Errorf("cannot list the bucket %s: %s. That takes s3:ListBucket", bucket, response.Status)
	}
	return kind.Permanent(fmt.Errorf("s3://%s/token is gone, so no new node can join. A change of rke2-aws-tf's "+
		"version can delete it just after writing it. Run terraform apply once more, which writes it again", bucket))
}
