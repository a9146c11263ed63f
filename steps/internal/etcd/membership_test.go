package etcd

import "testing"

func TestKnowsLearners(t *testing.T) {
	for version, want := range map[string]bool{
		"3.2.22":        false,
		"3.3.27":        false,
		"":              false,
		"3.4.0":         true,
		"3.10.1":        true,
		"4.0.0-alpha.0": true,
	} {
		if err := knowsLearners(version); (err == nil) != want {
			t.Errorf("%q gives %v", version, err)
		}
	}
}
