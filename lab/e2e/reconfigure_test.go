//go:build e2e

package e2e

import (
	"testing"

	"github.com/migrate/migrate/lab/etcd"
)

func reconfigure(more ...string) []string {
	return append([]string{"apply", "etcd-reconfigure", "-i", "inventory.hcl"}, more...)
}

func TestLongReconfigure(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{
		Layouts:  []etcd.Layout{etcd.Env, etcd.Args, etcd.YAML},
		Settings: always(map[string]string{"max-wals": "9", "logger": "zap"}),
	})
	original := w.State()
	w.Migrate(Refused, reconfigure("--var", "set={snapshot-cuont = 5000}")...).Says("not defined: -snapshot-cuont")
	w.Migrate(Refused, reconfigure("--var", "set={heartbeat-interval = 900}")...).Says("should be at least")
	w.CheckUntouched(original)

	change := reconfigure("--var", `set={snapshot-count = 5000, grpc-keepalive-interval = "1h"}`,
		"--var", `remove=["max-wals"]`)
	killAtEach(w, change,
		"done step.settings n1", "intent step.restart n2", "done step.restart n2", "owe step.restart n3")
	w.Migrate(Done, "resume", "--yes")
	for _, h := range w.Hosts {
		w.On(h, `journalctl -u etcd -o cat | grep '"snapshot-count":' | tail -n 1 | grep '"snapshot-count":5000,'`)
		w.On(h, "! grep -ri 'max.wals' /etc/default/etcd /etc/etcd")
	}
	same(t, "the restarts", len(w.Downtimes()), 3)
	w.Migrate(Done, change...).Says("No changes.")
	w.KillAt("done step.settings n2", "rollback")
	w.Migrate(Done, "resume", "--yes")
	w.CheckRestored(original)

	w.KillAt("intent step.plain_restart n2", reconfigure()...)
	w.Migrate(Done, "resume", "--yes")
	w.CheckRestored(original)
	same(t, "the restarts", len(w.Downtimes()), 9)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestLongRaisingTheQuota(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{Settings: always(map[string]string{"quota-backend-bytes": "8000000"})})
	n1 := w.Hosts[0]
	const ask = etcdctl + "--endpoints https://127.0.0.1:2379 "
	const fill = "head -c 200000 /dev/zero | tr '\\0' x | " + ask + "put filler"
	w.On(n1, "until [ $("+ask+"endpoint status -w fields | sed -n 's/^.DBSize. : //p') -gt 6500000 ]; do "+
		fill+" || exit; done")
	Output{w.diagnose(Done, "near-quota n1")[0].Cure, t}.Says("etcd-reconfigure", "quota-backend-bytes = 16000000")
	w.Migrate(Refused, reconfigure("--var", "set={quota-backend-bytes = 4000000}")...).Says("would take no writes")

	w.On(n1, "while "+fill+"; do :; done")
	w.Migrate(Refused, reconfigure("--var", "preflight_timeout=5s")...).Says("NOSPACE")
	w.Migrate(Done, agreed(reconfigure("--var", "set={quota-backend-bytes = 16000000}")...)...).Says("alarm disarm")
	w.On(n1, ask+"alarm disarm && "+fill)
	w.diagnose(Done)
	w.CheckWrites()
}
