//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestBenchSecretLines(t *testing.T) {
	o := Boot(t, 1)
	o.Write("p.hcl", `
step "file" "secret" {
  via     = "n1"
  path    = "/etc/secret"
  content = sensitive(file("secret"))
}`)
	plan := func(lines int) float64 {
		var text strings.Builder
		for i := range lines {
			fmt.Fprintf(&text, "entry number %d has the secret %x\n", i, i*2654435761)
		}
		o.Write("secret", text.String())
		return median(3, func() cost { return o.measure(o.product(), "plan", "p.hcl", "-i", "inventory.hcl") }).seconds
	}
	few, many := plan(1000), plan(10000)
	row("A sensitive file of 10,000 lines", "At most 12 times as long as 1,000",
		fmt.Sprintf("%.1f times: %.2f s and %.2f s", many/few, many, few), many/few <= 12)
}
