package etcd

import "testing"

func TestWhatAReleaseCanDo(t *testing.T) {
	// Whether it moves its leader, keeps its certificates, and forgets promotions.
	for version, want := range map[string]string{
		"3.2.18":     "[false true false]",
		"3.2.19":     "[false false false]",
		"3.3.3":      "[true true false]",
		"3.3.4":      "[true false false]",
		"3.5.23":     "[true false true]",
		"3.5.24":     "[true false false]",
		"3.6.0-rc.1": "[true false false]",
	} {
		r := releaseOf(version)
		printsAs(t, version, []bool{r.movesLeader(), r.keepsCertificates(), r.forgetsPromotions()}, want)
	}
}
