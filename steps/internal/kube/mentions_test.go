package kube

import (
	"regexp"
	"testing"
)

func TestEachSpellingOfAMention(t *testing.T) {
	mention := regexp.MustCompile("(?i)" + mentionOf("prod-1.elb.test"))
	for text, want := range map[string]bool{
		"https://prod-1.elb.test:6443": true,
		"host: Prod-1.elb.test":        true,
		"dualstack.prod-1.elb.test.":   true,
		"preprod-1.elb.test":           false,
		"prod-1.elb.test.example":      false,
	} {
		if mention.MatchString(text) != want {
			t.Errorf("%s: want %t", text, want)
		}
	}
}
