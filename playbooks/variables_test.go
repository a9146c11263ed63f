package playbooks

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// texts returns the files that match some patterns.
func texts(t *testing.T, patterns ...string) (all []string) {
	t.Helper()
	for _, pattern := range patterns {
		names, _ := filepath.Glob(pattern) // the patterns are sound
		for _, name := range names {
			text, err := os.ReadFile(name)
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, string(text))
		}
	}
	return all
}

// This only finds a variable that has been forgotten. What it does is for the test that sets it to judge.
func TestEachVariableIsSetByATest(t *testing.T) {
	helpers := map[string]string{
		"clb-to-nlb":        "clbToNLB",
		"etcd-join-member":  "join",
		"etcd-private-ips":  "move",
		"etcd-repair-certs": "repair",
		"node-internal-ip":  "moveNodes",
	}
	tests := texts(t, "../lab/e2e/*_test.go", "../testdata/script/*.txtar")
	mains, _ := filepath.Glob("*/main.hcl")
	for _, main := range mains {
		playbook := filepath.Dir(main)
		runs := regexp.MustCompile(`(plan|apply)\W+` + playbook)
		if helper, found := helpers[playbook]; found {
			runs = regexp.MustCompile(runs.String() + `|\b` + helper + `\(`)
		}
		own := slices.DeleteFunc(slices.Clone(tests), func(test string) bool { return !runs.MatchString(test) })
		source := strings.Join(texts(t, playbook+"/*.hcl"), "\n")
		for _, variable := range regexp.MustCompile(`(?m)^variable "(\w+)"`).FindAllStringSubmatch(source, -1) {
			name := variable[1]
			sets := regexp.MustCompile("([ \"`]|MIGRATE_VAR_)" + name + `=|CheckDurations\(.*"` + name + `"`)
			if !slices.ContainsFunc(own, sets.MatchString) {
				t.Errorf("no test of %s sets %s", playbook, name)
			}
		}
	}
}
