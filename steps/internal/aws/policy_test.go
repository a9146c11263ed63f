package aws

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestThePoliciesHaveEveryCall(t *testing.T) {
	page, err := os.ReadFile("../../../docs/playbooks/clb-to-nlb.md")
	if err != nil {
		t.Fatal(err)
	}
	plan, apply, _ := strings.Cut(string(page), "An apply or a rollback")
	services := map[string]string{
		"elb":         "elasticloadbalancing",
		"elbv2":       "elasticloadbalancing",
		"ec2":         "ec2",
		"autoscaling": "autoscaling",
		"route53":     "route53",
	}
	sources, _ := filepath.Glob("*.go")
	calls := 0
	for _, name := range sources {
		source, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, call := range regexp.MustCompile(`\b(elb|elbv2|ec2|autoscaling|route53)\.(\w+)Input\{`).
			FindAllStringSubmatch(string(source), -1) {
			policy := apply
			if regexp.MustCompile(`^(Describe|List|Get)`).MatchString(call[2]) {
				policy = plan
			}
			calls++
			if !strings.Contains(policy, `"`+services[call[1]]+":"+call[2]+`"`) {
				t.Errorf("%s calls %s, which its policy lacks", name, call[2])
			}
		}
	}
	if calls == 0 {
		t.Error("no call was found")
	}
}
