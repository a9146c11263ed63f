package rancher

import (
	"fmt"
	"strings"
	"testing"
)

func TestAClusterFileMustMatchTheHosts(t *testing.T) {
	step := ClusterFile{From: "cluster.yml", Nodes: map[string]ClusterNode{"n1": {"10.0.0.1", []string{"a.test"}}}}
	for want, listed := range map[string][]listedNode{
		"has no node of its own for n1": {{Address: "other.test"}},
		"put the etcd of b.test":        {{Address: "a.test"}, {Address: "b.test", Role: []string{"etcd"}}},
	} {
		if _, err := step.edits(listed); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
