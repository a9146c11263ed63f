//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

// The TestBench functions are make bench. Each prints rows of the table in docs/speed.md. A missed target fails none.

func row(work, target, measured string, met bool) {
	fmt.Printf("| %s | %s | %s | %s |\n", work, target, measured, map[bool]string{true: "yes", false: "**no**"}[met])
}

type cost struct {
	seconds float64
	mib     float64 // the peak of resident memory
}

// measure runs a program on the operator's side, which must succeed.
func (o Operator) measure(program string, args ...string) cost {
	o.t.Helper()
	cmd, start := o.Command(o.t.Context(), program, args...), time.Now()
	cmd.Env = o.environment()
	var output bytes.Buffer
	cmd.Stdout = &output
	cmd.Stderr = &output
	must(o.t, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	// The peak that Wait reports can be this process's own, which a child inherits.
	for kib, tick := 0.0, time.Tick(50*time.Millisecond); ; {
		select {
		case <-tick:
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid)) // it may just have ended
			_, peak, _ := strings.Cut(string(status), "VmHWM:")
			_, _ = fmt.Sscan(peak, &kib)
		case err := <-ended:
			if err != nil {
				o.t.Fatalf("%s %v: %v\n%s", program, args, err, output.Bytes()[max(0, output.Len()-4000):])
			}
			return cost{time.Since(start).Seconds(), kib / 1024}
		}
	}
}

func median(runs int, run func() cost) cost {
	all := make([]cost, runs)
	for i := range all {
		all[i] = run()
	}
	slices.SortFunc(all, func(a, b cost) int { return cmp.Compare(a.seconds, b.seconds) })
	return all[runs/2]
}

func (o Operator) product() string {
	program, err := buildMigrate()
	must(o.t, err)
	return program
}

// afresh is the median cost of a command on hosts where none of the work is done.
func (o Operator) afresh(w workload, runs int, program string, args ...string) cost {
	return median(runs, func() cost {
		for _, h := range o.Hosts {
			o.On(h, w.reset())
		}
		return o.measure(program, args...)
	})
}

func (o Operator) applying(w workload, runs int) cost {
	o.Write("work.hcl", w.playbook())
	return o.afresh(w, runs, o.product(), applyWork()...)
}

func applyWork() []string { return []string{"apply", "work.hcl", "-i", "inventory.hcl", "--yes"} }

func TestBenchBesideOthers(t *testing.T) {
	o, w := Boot(t, 10), workload{20, "/srv/work"}
	ours := o.applying(w, 5).seconds

	var addresses []string
	for _, h := range o.Hosts {
		addresses = append(addresses, h.Public.String())
	}
	o.Write("script", w.script())
	bare := o.afresh(w, 5, "sh", "-c",
		`for h in $1; do ssh -F none -i id_ed25519 -o UserKnownHostsFile=known_hosts ops@$h sudo sh <script & pids="$pids $!"; done
		for pid in $pids; do wait $pid || exit; done`, "sh", strings.Join(addresses, " "))
	row("10 hosts, 20 changing steps", "At most 2 times a bare `ssh` script",
		fmt.Sprintf("%.2f s against %.2f s: %.1f times", ours, bare.seconds, ours/bare.seconds), ours <= 2*bare.seconds)

	const mitogen = "/usr/lib/python3/dist-packages/ansible_mitogen/plugins/strategy"
	output, err := exec.Command("sh", "-c", "test -d "+mitogen+" || { apt-get update -qq && apt-get install -y "+
		"-qq --no-install-recommends ansible-core ansible-mitogen; }").CombinedOutput()
	if err != nil {
		t.Fatalf("installing Ansible: %v\n%s", err, output)
	}
	for _, h := range o.Hosts {
		must(t, h.Install(t.Context(), "/usr/bin/python3", "/usr/bin/python3")) // the image has only its library
	}
	o.Write("play.yml", w.play())
	ansible := func(settings string) float64 {
		o.Write("ansible.cfg", "[defaults]\nforks = 10\nremote_user = ops\nprivate_key_file = id_ed25519\n"+
			"interpreter_python = /usr/bin/python3\n"+settings+
			"[ssh_connection]\npipelining = true\nssh_args = -F none -o ControlMaster=auto -o ControlPersist=60s -o "+
			"UserKnownHostsFile=known_hosts\n")
		return o.afresh(w, 1, "env", "LC_ALL=C.UTF-8", "/usr/bin/ansible-playbook", "-i", strings.Join(addresses, ","),
			"play.yml").seconds
	}
	piped, fast := ansible(""), ansible("strategy = mitogen_linear\nstrategy_plugins = "+mitogen+"\n")
	row("The same", "At least 25 times faster than Ansible with pipelining",
		fmt.Sprintf("Ansible %.0f s: %.0f times. With Mitogen %.0f s: %.0f times", piped, piped/ours, fast, fast/ours),
		piped >= 25*ours)
}

// Round trips are counted as the time that a delay adds, over that delay. The login and the lock count too.
func TestBenchRoundTrips(t *testing.T) {
	o := Boot(t, 10)
	all, direct := o.Hosts, map[string]netip.AddrPort{}
	for _, h := range o.Hosts {
		direct[h.Name] = h.SSH
	}
	measure := func(hosts, steps int, delay time.Duration) (changing, unchanged float64) {
		o.Hosts = all[:hosts]
		for _, h := range o.Hosts {
			near, err := o.Delay(t.Context(), direct[h.Name].String(), delay)
			must(t, err)
			h.SSH = netip.MustParseAddrPort(near.String())
			_, key, _ := strings.Cut(h.KnownHostsLine, " ")
			h.KnownHostsLine = fmt.Sprintf("[%s]:%d %s", h.SSH.Addr(), h.SSH.Port(), key)
		}
		must(t, o.WriteInventory())
		return o.applying(workload{steps, "/srv/work"}, 1).seconds, o.measure(o.product(), applyWork()...).seconds
	}
	// One host and a long delay keep the processor's share out of the count.
	trips := func(steps int) (changing, unchanged float64) {
		const short, long = 20 * time.Millisecond, 270 * time.Millisecond
		c0, u0 := measure(1, steps, short)
		c, u := measure(1, steps, long)
		return (c - c0) / (long - short).Seconds(), (u - u0) / (long - short).Seconds()
	}
	_, u4 := trips(4)
	c20, u20 := trips(20)
	changing, unchanged := measure(10, 20, 50*time.Millisecond)
	row("The same with 50 ms of delay", "At most 4 round trips for each changing step",
		fmt.Sprintf("%.1f s; %.0f round trips in all, or %.1f a step", changing, c20, c20/20), math.Round(c20) <= 4*20)
	each := (u20 - u4) / 16
	row("The same with nothing to do", "1 round trip for each step",
		fmt.Sprintf("%.1f s; %.1f a step, after %.0f to log in and read the lock", unchanged, each, u20-20*each),
		each < 1.05)
}

// onLoopback gives each login a process table of its own, as a real host has. An edit looks through that for mounts.
func onLoopback(t *testing.T, hosts int) Operator {
	fake, err := binaries.Lab("lab-fake")
	must(t, err)
	shell := filepath.Join(t.TempDir(), "sh")
	must(t, os.WriteFile(shell, []byte("#!/bin/sh\nexec unshare --pid --fork --mount-proc /bin/sh \"$@\"\n"), 0o755))
	l, err := loopback.Start(loopback.Config{Dir: t.TempDir(), Hosts: hosts, Fake: fake, LoginShell: shell})
	must(t, err)
	t.Cleanup(func() { must(t, l.Close()) })
	return Operator{Lab: l, t: t, printed: new(strings.Builder)}
}

func TestBenchHosts(t *testing.T) {
	w := workload{20, "work"}
	few := onLoopback(t, 50).applying(w, 3)
	many := onLoopback(t, 500).applying(w, 1)
	row("50 hosts, then 500, on loopback", "Time and memory grow at most 12 times; under 300 MiB",
		fmt.Sprintf("%.1f s to %.1f s: %.1f times. %.0f MiB to %.0f MiB", few.seconds, many.seconds,
			many.seconds/few.seconds, few.mib, many.mib),
		many.seconds <= 12*few.seconds && many.mib <= min(12*few.mib, 300))
}

func TestBenchSteps(t *testing.T) {
	o := Boot(t, 1)
	few := o.applying(workload{100, "/srv/work"}, 3).seconds
	many := o.applying(workload{1000, "/srv/work"}, 3).seconds
	row("100 steps, then 1,000, on one host", "At most 12 times",
		fmt.Sprintf("%.1f s to %.1f s: %.1f times", few, many, many/few), many <= 12*few)
}

func TestBenchMove(t *testing.T) {
	const runs = 5
	w := Setup(t, Etcd37, etcd.Config{})
	w.Writer.Stop()
	var gaps []time.Duration
	restarts := 0
	took := median(runs, func() cost {
		before := len(w.Downtimes())
		w.startWriter()
		c := w.measure(w.product(), agreed(move("apply", "--var", "watch_clients=10s")...)...)
		gaps = append(gaps, w.CheckWrites().LongestGap)
		each := map[string]int{}
		for _, down := range w.Downtimes()[before:] {
			each[down.Host]++
			restarts = max(restarts, each[down.Host])
		}
		w.Migrate(Done, "rollback", "--yes")
		return c
	}).seconds
	slices.Sort(gaps)
	row("`etcd-private-ips`, 3 systemd members",
		"Under 30 s; at most 3 restarts each; the longest write gap under 0.25 s",
		fmt.Sprintf("%.1f s; %d restarts each; %.2f s", took, restarts, gaps[runs/2].Seconds()),
		took < 30 && restarts <= 3 && gaps[runs/2] < 250*time.Millisecond)
}

func TestBenchKubeadm(t *testing.T) {
	w, _ := setupKubeadm(t)
	// A restart is owed from just before the edit of the manifest, and done when the new container is ready.
	owed, took := map[engine.Place]time.Time{}, []float64{}
	for line := range strings.Lines(w.Migrate(Done, agreed(move("apply", "--format", "json")...)...).Text) {
		var event engine.Event
		if json.Unmarshal([]byte(line), &event) != nil || !etcdRestart.MatchString(event.Block) {
			continue
		}
		switch event.Type {
		case engine.EventPendingRestart:
			owed[event.Place] = event.Time
		case engine.EventDone:
			took = append(took, event.Time.Sub(owed[event.Place]).Seconds())
		default:
		}
	}
	same(t, "the number of restarts", len(took), 9)
	t.Logf("%.0f", took)
	slices.Sort(took)
	row("The same on kubeadm", "Under 20 s for each restart",
		fmt.Sprintf("%.0f s to %.0f s; the median is %.0f s", took[0], took[8], took[4]), took[8] < 20)
}

var etcdRestart = regexp.MustCompile(`^module\.(listen|advertise|close)\.step\.restart$`)

func TestBenchStart(t *testing.T) {
	o := onLoopback(t, 1)
	o.Migrate(Done, "init", "starter")
	for _, command := range []string{"version", "validate starter", "validate etcd-private-ips"} {
		took := median(21, func() cost { return o.measure(o.product(), strings.Fields(command)...) }).seconds
		row("`migrate "+command+"`", "Under 50 ms", fmt.Sprintf("%.0f ms", took*1000), took < 0.05)
	}
}
