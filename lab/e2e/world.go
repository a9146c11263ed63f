//go:build e2e

// Package e2e tests migrate on real hosts. It needs root, and the build tag e2e.
package e2e

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/internal/conda"
)

// Each program is built when a test first needs it.
var (
	buildEtcd     = sync.OnceValues(func() (string, error) { return binaries.Lab("etcd") })
	buildOutsider = sync.OnceValues(func() (string, error) { return binaries.Lab("outsider") })
	buildMigrate  = sync.OnceValues(binaries.Migrate)
)

// A Version is a release series of etcd.
type Version string

// The versions that a cluster can run.
const (
	Etcd32   Version = "3.2.21" // this and the next are conda-forge's
	Etcd3217 Version = "3.2.17" // which reads its certificates only at its start
	Etcd34   Version = "3.4"    // Debian's
	Etcd35   Version = "3.5"    // this and the later ones are built from their modules
	Etcd36   Version = "3.6"
	Etcd37   Version = "3.7"
)

// A World is a fresh lab with a cluster under writes.
type World struct {
	Operator
	Cluster *etcd.Cluster
	Writer  *etcd.Writer

	dead []string // the hosts that have been killed
}

// Setup boots a host for each member, three by default, and starts the cluster and a writer.
// If the test fails, it gets the end of each member's log.
func Setup(t *testing.T, version Version, config etcd.Config) *World {
	t.Helper()
	return setup(t, version, config, 0)
}

func setup(t *testing.T, version Version, config etcd.Config, spareHosts int) *World {
	t.Helper()
	var err error
	switch version {
	case Etcd34:
	case Etcd32, Etcd3217:
		config.Binary, err = conda.Etcd(string(version))
	default:
		config.Binary = programOf(t, version)
	}
	must(t, err)
	config.Members = cmp.Or(config.Members, 3)
	w := &World{Operator: Boot(t, config.Members+spareHosts)}
	w.Cluster, err = etcd.Start(t.Context(), w.Lab, config)
	must(t, err)
	w.startWriter()
	return w
}

// programOf builds a version that comes from its modules.
func programOf(t *testing.T, version Version) string {
	t.Helper()
	build := func() (string, error) { return binaries.Etcd(string(version)) }
	if version == Etcd37 {
		build = buildEtcd
	}
	program, err := build()
	must(t, err)
	return program
}

func (w *World) startWriter() {
	t := w.t
	t.Helper()
	var err error
	w.Writer, err = w.Cluster.StartWriter(t.Context())
	must(t, err)
	t.Cleanup(func() {
		w.Writer.Stop()
		if t.Failed() {
			for _, h := range w.Hosts {
				t.Logf("etcd on %s:\n%s", h.Name, etcd.Log(context.Background(), h))
			}
		}
	})
}

// Stage runs a subtest on the same cluster. A failure leaves that in no known state, so it ends the whole test.
func (w *World) Stage(name string, stage func(t *testing.T, w *World)) {
	w.t.Helper()
	passed := w.t.Run(name, func(t *testing.T) {
		inner := *w
		inner.t = t
		stage(t, &inner)
	})
	if !passed {
		w.t.FailNow()
	}
}

// Kill ends hosts for good. From then on the cluster is observed through the others.
func (w *World) Kill(hosts ...*lab.Host) {
	w.t.Helper()
	for _, h := range hosts {
		must(w.t, h.Machine.Halt())
		w.dead = append(w.dead, h.Name)
	}
	w.Cluster.Hosts = slices.DeleteFunc(slices.Clone(w.Cluster.Hosts), func(h *lab.Host) bool {
		return slices.Contains(hosts, h)
	})
}

// Revive boots the hosts that were killed. From then on the cluster is observed through the lab's first hosts.
func (w *World) Revive(members int) {
	w.t.Helper()
	for _, h := range w.Hosts {
		if slices.Contains(w.dead, h.Name) {
			must(w.t, h.Machine.Boot(w.t.Context()))
		}
	}
	w.dead = nil
	w.Cluster.Hosts = w.Hosts[:members]
}

// lost is the flags that name the hosts which were killed.
func (w *World) lost() (flags []string) {
	for _, name := range w.dead {
		flags = append(flags, "--lost", name)
	}
	return flags
}

// CheckWrites ends the writer, and fails the test unless the cluster still takes writes and has lost none.
func (w *World) CheckWrites() etcd.Report {
	w.t.Helper()
	must(w.t, w.Writer.WaitForMore(w.t.Context(), 5))
	report, err := w.Writer.Finish(w.t.Context())
	must(w.t, err)
	w.t.Log(report)
	if len(report.Lost) > 0 {
		w.t.Errorf("acknowledged writes were lost: %s", report.Lost)
	}
	return report
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
