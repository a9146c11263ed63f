//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/internal/image"
)

func upgrade(more ...string) []string {
	return append([]string{"apply", "etcd-upgrade", "-i", "inventory.hcl"}, more...)
}

func (w *World) upgradeTo(version Version, more ...string) []string {
	w.t.Helper()
	return upgrade(append([]string{"--var", "binary=" + programOf(w.t, version)}, more...)...)
}

// versions are those of the programs that run.
func (w *World) versions() (all []string) {
	w.t.Helper()
	for _, h := range w.Cluster.Hosts {
		all = append(all, w.On(h, `/proc/$(pgrep -x etcd)/exe --version | sed -n 's/^etcd Version: //p'`))
	}
	return all
}

func (w *World) checkVersion(version Version) {
	w.t.Helper()
	for _, runs := range w.versions() {
		if !strings.HasPrefix(runs, string(version)+".") {
			w.t.Errorf("a member runs %s, not %s", runs, version)
		}
	}
	must(w.t, w.Cluster.CompareHashes(w.t.Context()))
}

func TestLongUpgradeFrom34To37(t *testing.T) {
	w := Setup(t, Etcd34, etcd.Config{
		Layouts:  []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML},
		Settings: always(map[string]string{"enable-v2": "false", "experimental-initial-corrupt-check": "true"}),
	})
	n1 := w.Hosts[0]
	original := w.State()
	w.Migrate(Refused, w.upgradeTo(Etcd36)...).Says("no release may be skipped. Go to 3.5.32 or a later 3.5 first")
	w.Migrate(Refused, upgrade()...).Says("--var binary=FILE")

	w.Stage("back from before the last member", func(t *testing.T, w *World) {
		w.Migrate(Paused, w.upgradeTo(Etcd35, "--yes")...).Says("no way back to 3.4")
		findings := w.diagnose(Done, "mixed-versions n3", "unfinished-run n1")
		Output{findings[0].Cure, t}.Says("etcd-upgrade")
		w.Migrate(Done, "rollback", "--yes")
		w.checkVersion(Etcd34)
		w.CheckRestored(original)
	})
	w.Migrate(Done, agreed(w.upgradeTo(Etcd35)...)...)
	w.checkVersion(Etcd35)
	w.On(n1, "dpkg-divert --list /usr/bin/etcd | grep local")
	w.Migrate(Refused, "rollback", "--yes").Says("final")

	w.Stage("3.6, back and again", func(_ *testing.T, w *World) {
		w.Migrate(Done, agreed(w.upgradeTo(Etcd36)...)...).Says("enable-v2")
		w.Migrate(Done, "rollback", "--yes")
		w.checkVersion(Etcd35)
		w.Migrate(Done, agreed(w.upgradeTo(Etcd36)...)...)
		w.checkVersion(Etcd36)
	})

	w.Migrate(Done, agreed(reconfigure("--var", `set={experimental-watch-progress-notify-interval = "5s"}`)...)...)
	on36 := w.State()
	w.Migrate(Done, agreed(w.upgradeTo(Etcd37)...)...).
		Says("feature-gates: InitialCorruptCheck=true", "+ watch-progress-notify-interval: 5s")
	w.checkVersion(Etcd37)
	w.Migrate(Done, w.upgradeTo(Etcd37)...).Says("No changes.")
	w.Migrate(Refused, w.upgradeTo(Etcd36)...).Says("roll back the run that has upgraded it")
	w.Migrate(Done, "rollback", "--yes").Says("lower the cluster's version to 3.6")
	w.checkVersion(Etcd36)
	w.CheckRestored(on36)
	w.CheckSurvivesRestarts()
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestLongUpgradeKilledInEveryPhase(t *testing.T) {
	w := Setup(t, Etcd36, etcd.Config{Settings: always(map[string]string{"experimental-memory-mlock": "false"})})
	original := w.State()
	killAtEach(w, w.upgradeTo(Etcd37),
		"intent step.stage",
		"intent step.snapshot",
		"done module.first.step.program n1",
		"done module.first.step.settings n2",
		"approval checkpoint.mixed",
		"intent module.last.step.restart n3",
		"done module.last.step.restart n3",
	)
	// The cluster's version may be just about to rise.
	w.KillAt("done module.last.step.downgrade n3", "rollback")
	w.Migrate(Done, agreed("resume", "--forward")...)
	w.checkVersion(Etcd37)

	killAtEach(w, []string{"rollback"},
		"intent module.last.step.downgrade n3",
		"done module.last.step.program n3",
		"done module.first.step.restart n2",
	)
	w.Migrate(Done, agreed("resume", "--forward")...)
	w.checkVersion(Etcd37)
	w.Migrate(Done, "rollback", "--yes")
	w.checkVersion(Etcd36)
	w.CheckRestored(original)
	w.CheckOneAtATime()
	w.CheckWrites()
}

func TestLongDayTwoInContainers(t *testing.T) {
	for name, layouts := range map[string][]etcd.Layout{
		"plain":   {etcd.RKE},
		"unit":    {etcd.DockerFlags, etcd.DockerEnv, etcd.DockerEnvFile},
		"compose": {etcd.ComposeCommand, etcd.ComposeMap, etcd.ComposeList},
	} {
		t.Run(name, func(t *testing.T) {
			w := Setup(t, Etcd36, etcd.Config{Layouts: layouts}).followCA(etcd.PKIDir)
			_, err := w.Cluster.NewCA("next-ca")
			must(t, err)
			for _, h := range w.Hosts {
				next := image.Image{Name: "etcd:next", Program: programOf(t, Etcd37)}
				must(t, image.IntoDocker(t.Context(), h, next))
			}
			original := w.State()
			next := []string{"--var", "image=" + image.Repository + "/etcd:next"}
			w.Migrate(Refused, upgrade(next...)...).Says("--var to_version=")
			said := w.On(w.Hosts[0], "docker run --rm --network host lab.test/etcd:next etcd --version")
			version := strings.Fields(said)[2]

			runs := [][]string{
				reconfigure("--var", "set={experimental-compaction-batch-limit = 900}"),
				upgrade(append(next, "--var", "to_version="+version)...),
				rotate("--var", "new_ca_cert=pki/next-ca.crt", "--var", "new_ca_key=pki/next-ca.key"),
			}
			for _, run := range runs {
				w.Migrate(Done, agreed(append(run, "--state-dir", run[1]+".state")...)...)
			}
			w.checkVersion(Etcd37)
			w.checkIssuer("2380", "next-ca")
			for _, h := range w.Hosts {
				w.On(h, `cd /proc/$(pgrep -x etcd) && cat cmdline environ | tr '\0' '\n' | `+
					`grep -iE '^(--|ETCD_)compaction.batch.limit=900$'`)
			}
			for i := range runs {
				w.Migrate(Done, "rollback", "--yes", "--state-dir", runs[len(runs)-1-i][1]+".state")
			}
			w.checkVersion(Etcd36)
			w.CheckRestored(original)
			w.CheckWrites()
		})
	}
}
