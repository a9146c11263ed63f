//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

// TestLongInstalled installs the product in each way that the README gives, and runs it away from the checkout.
func TestLongInstalled(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{})
	original, arch := w.State(), runtime.GOARCH
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", `git clone -q ../.. "$1/clone" && cd "$1/clone"
		GOBIN=$1/go go install ./cmd/migrate
		make dist VERSION=1.2.3 TARGETS=linux/$2
		cd dist && sha256sum -c SHA256SUMS
		mkdir "$1/archive" && tar -C "$1/archive" -xzf migrate_1.2.3_linux_$2.tar.gz
		mv *.deb "$1/migrate.deb" && rm -rf "$1/clone"`, "sh", w.Dir, arch)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}

	for _, program := range []string{"archive/migrate", "go/migrate"} {
		w.measure(program, agreed(move("apply")...)...)
		w.CheckMoved(original, private)
		w.measure(program, "rollback", "--yes")
		w.CheckRestored(original)
	}
	must(t, w.Hosts[0].Feed(t.Context(), "cat >/tmp/migrate.deb && dpkg -i /tmp/migrate.deb",
		strings.NewReader(w.Read("migrate.deb"))))
	Output{
		w.On(w.Hosts[0], "migrate version; migrate validate etcd-private-ips; "+
			"zcat /usr/share/man/man1/migrate-apply.1.gz; fish -c 'complete -C \"migrate apply etcd-p\"'"), t,
	}.
		Says("migrate 1.2.3", "is valid", "Show the plan, ask for confirmation, and run it", "etcd-private-ips")
}
