package etcd

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func TestWhichReleaseMayFollow(t *testing.T) {
	for pair, want := range map[[2]string]string{
		{"3.4.23", "3.5.0"}:  "<nil>",
		{"3.5.32", "3.6.0"}:  "<nil>",
		{"3.6.12", "3.6.11"}: "<nil>",
		{"3.5.31", "3.6.17"}: "Go to 3.5.32 or a later 3.5 first",
		{"3.6.10", "3.7.0"}:  "Go to 3.6.11 or a later 3.6 first",
		{"3.5.9", "3.7.0"}:   "Go to 3.6.11 or a later 3.6 first",
		{"3.7.0", "3.6.17"}:  "roll back the run",
		{"3.3.27", "3.4.0"}:  "is not known here",
		{"3.7.4", "3.8.0"}:   "is not known here",
	} {
		if got := fmt.Sprint(releaseOf(pair[0]).mayBecome(releaseOf(pair[1]))); !strings.Contains(got, want) {
			t.Errorf("from %s to %s: %s", pair[0], pair[1], got)
		}
	}
}

func TestSettingsAreTranslated(t *testing.T) {
	settings := map[string]string{
		"experimental-initial-corrupt-check":   "true",
		"experimental-enable-lease-checkpoint": "false",
		"experimental-memory-mlock":            "true",
		"feature-gates":                        "SetMemberLocalAddr=true",
		"enable-v2":                            "true",
	}
	valueOf := func(setting string) string { return settings[setting] }
	want := map[string]string{
		"experimental-initial-corrupt-check":   "",
		"experimental-enable-lease-checkpoint": "",
		"experimental-memory-mlock":            "",
		"memory-mlock":                         "true",

		"feature-gates": "SetMemberLocalAddr=true,LeaseCheckpoint=false,InitialCorruptCheck=true",
	}
	if got, err := translated(valueOf, releaseOf("3.7.0")); err != nil || !maps.Equal(got, want) {
		t.Errorf("for 3.7: %v, %v", got, err)
	}
	if _, err := translated(valueOf, releaseOf("3.6.0")); err == nil || !strings.Contains(err.Error(), "no enable-v2") {
		t.Errorf("for 3.6: %v", err)
	}
}
