//go:build e2e

package e2e

import (
	"os"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// The loopback tests hold the fake to the same transcript.
func TestLabFakeIsTrueOfSystemd(t *testing.T) {
	script, err := os.ReadFile("../loopback/testdata/systemctl.sh")
	must(t, err)
	want, err := os.ReadFile("../loopback/testdata/systemctl.txt")
	must(t, err)
	got, err := Boot(t, 1).Hosts[0].Run(t.Context(), string(script))
	must(t, err)
	if got != string(want) {
		t.Error(udiff.Unified("transcript", "systemd", string(want), got))
	}
}
