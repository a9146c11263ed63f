//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/lab/etcd"
)

// timeMove moves the cluster under a fresh writer.
func (w *World) timeMove(args ...string) (seconds float64, longestGap time.Duration) {
	w.Writer.Stop()
	w.startWriter()
	took := w.measure(w.product(), agreed(move("apply", args...)...)...)
	return took.seconds, w.CheckWrites().LongestGap
}

func TestBenchMove(t *testing.T) {
	const runs = 20
	w := Setup(t, Etcd37, etcd.Config{})
	var gaps []time.Duration
	restarts := 0
	took := median(runs, func() cost {
		before := len(w.Downtimes())
		seconds, gap := w.timeMove("--var", "watch_clients=1s")
		gaps = append(gaps, gap)
		each := map[string]int{}
		for _, down := range w.Downtimes()[before:] {
			each[down.Host]++
			restarts = max(restarts, each[down.Host])
		}
		w.Migrate(Done, "rollback", "--yes")
		return cost{seconds: seconds}
	}).seconds
	row("`etcd-private-ips`, 3 systemd members", "Under 21 s with a watch of 1 s; at most 3 restarts each",
		fmt.Sprintf("%.1f s; %d restarts each", took, restarts), took < 21 && restarts <= 3)
	slices.Sort(gaps)
	row("The longest gap in writes", "Under 0.25 s in each of 20 runs",
		fmt.Sprintf("%.2f s to %.2f s", gaps[0].Seconds(), gaps[runs-1].Seconds()), gaps[runs-1] < 250*time.Millisecond)
}

func TestBenchLargeDatabase(t *testing.T) {
	w := Setup(t, Etcd37, etcd.Config{})
	client, err := w.Cluster.Client()
	must(t, err)
	defer func() { must(t, client.Close()) }()
	const keys, size = 1000, 1_000_000
	for i := range keys {
		_, err := client.Put(t.Context(), fmt.Sprint("filler/", i), strings.Repeat("0123456789", size/10))
		must(t, err)
	}
	w.delay(w.sshAddresses(), 20*time.Millisecond)
	seconds, gap := w.timeMove()
	fmt.Printf("| The same with a database of 1 GB, and 20 ms of delay | None | %.2f s, in a move of %.0f s | |\n",
		gap.Seconds(), seconds)
}

func TestBenchKubeadm(t *testing.T) {
	w, k := setupKubeadm(t)
	before := w.podStarts()
	stop, err := k.StartClient(t.Context(), k.Endpoint)
	must(t, err)
	start := time.Now()
	t.Log(w.Migrate(Done, agreed(move("apply")...)...).Text)
	took := time.Since(start)
	answers := stop()
	t.Log(answers.Failures)
	row("`etcd-private-ips` on kubeadm, 3 nodes", "Under 4 minutes, with no failed API request",
		fmt.Sprintf("%.0f s; %d restarts of pods; %d of %d requests failed", took.Seconds(), w.podStarts()-before,
			len(answers.Failures), answers.Good+len(answers.Failures)),
		took < 4*time.Minute && len(answers.Failures) == 0)
}
