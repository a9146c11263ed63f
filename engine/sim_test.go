package engine_test

import (
	"cmp"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/engine/internal/sim"
)

var (
	seeds  = flag.String("seeds", "1-3000", "the `FIRST-LAST` seeds to simulate, or one, whose trace is then shown")
	update = flag.Bool("update", false, "write the output into the scenarios")
)

// TestSimulation stops at the first failure, and shows that of the lowest seed.
func TestSimulation(t *testing.T) {
	first, last := seedRange(t)
	defer debug.SetGCPercent(debug.SetGCPercent(1600)) // a seed keeps nothing
	began := time.Now()
	var next atomic.Uint64
	next.Store(first)
	var mu sync.Mutex
	var coverage sim.Coverage
	var failures []*sim.Failure
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for seed := next.Add(1) - 1; seed <= last; seed = next.Add(1) - 1 {
				var own sim.Coverage
				trace, failure := sim.Seed((*engine.Engine).Simulate, seed, &own)
				mu.Lock()
				coverage.Add(&own)
				if failure != nil {
					failures = append(failures, failure)
					next.Store(last + 1)
				} else if first == last {
					t.Log("\n" + strings.Join(trace, "\n"))
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	if len(failures) > 0 {
		t.Fatal(slices.MinFunc(failures, func(a, b *sim.Failure) int { return cmp.Compare(a.Seed, b.Seed) }))
	}
	count := last - first + 1
	t.Logf("%d seeds, %.0f a minute\n%s", count, float64(count)/time.Since(began).Minutes(), &coverage)
	if missed := coverage.Missed(); len(missed) > 0 && count >= 3000 {
		t.Errorf("never reached: %s", strings.Join(missed, "; "))
	}
}

func seedRange(t *testing.T) (first, last uint64) {
	from, to, _ := strings.Cut(*seeds, "-")
	first, firstErr := strconv.ParseUint(from, 10, 63)
	last, lastErr := strconv.ParseUint(cmp.Or(to, from), 10, 63)
	if firstErr != nil || lastErr != nil || last < first {
		t.Fatalf("%q is no range of seeds. Write it as 1-1000", *seeds)
	}
	return first, last
}

func TestASeedReplaysExactly(t *testing.T) {
	for seed := range uint64(200) {
		var once, again sim.Coverage
		first, _ := sim.Seed((*engine.Engine).Simulate, seed, &once)
		second, _ := sim.Seed((*engine.Engine).Simulate, seed, &again)
		if !slices.Equal(first, second) || once != again {
			t.Fatalf("seed %d gave\n%s\n\nand then\n%s", seed, strings.Join(first, "\n"), strings.Join(second, "\n"))
		}
	}
}

func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are none")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got, err := sim.Transcript((*engine.Engine).Simulate, string(want))
			if err == nil && *update {
				err = os.WriteFile(file, []byte(got), 0o644)
			} else if got != string(want) {
				t.Errorf("it has changed. If that is right, add -update:\n%s",
					udiff.Unified(file, "now", string(want), got))
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

func TestAScenarioWithAMistakeFails(t *testing.T) {
	const playbook = "\n-- playbook --\nstep \"flag\" \"a\" {\n  hosts = group.all\n  name = \"a\"\n}\n"
	for command, want := range map[string]string{
		"> alice apply killed at done step.b": "has not come",
		"> down n2":                           "there is no host n2",
		"> write h1 /etc/a":                   "a word is missing",
	} {
		_, err := sim.Transcript((*engine.Engine).Simulate, command+playbook)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
}
