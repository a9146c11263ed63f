//go:build e2e

package e2e

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/loopback"
)

// The TestBench functions are make bench. Each prints rows of the table in docs/testing.md. A missed target fails none.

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
	all, direct := o.Hosts, o.sshAddresses()
	measure := func(hosts, steps int, delay time.Duration) (changing, unchanged float64) {
		o.Hosts = all[:hosts]
		o.delay(direct, delay)
		return o.applying(workload{steps, "/srv/work"}, 1).seconds, o.measure(o.product(), applyWork()...).seconds
	}
	// One host and a long delay keep the processor's share out of the count.
	trips := func(steps int) (changing, unchanged float64) {
		const short, long = 20 * time.Millisecond, 270 * time.Millisecond
		c0, u0 := measure(1, steps, short)
		c, u := measure(1, steps, long)
		return (c - c0) / (long - short).Seconds(), (u - u0) / (long - short).Seconds()
	}
	c4, u4 := trips(4)
	c20, u20 := trips(20)
	changing, unchanged := measure(10, 20, 50*time.Millisecond)
	each := (c20 - c4) / 16
	row("The same with 50 ms of delay", "1 round trip for each changing step",
		fmt.Sprintf("%.1f s; %.1f a step, and %.0f in all with the login", changing, each, c20), each < 1.05)
	each = math.Abs(u20-u4) / 16
	row("The same with nothing to do", "At most 1 round trip for each step",
		fmt.Sprintf("%.1f s; %.1f a step, and %.0f in all with the login", unchanged, each, u20), each < 1.05)
}

func (o Operator) sshAddresses() map[string]netip.AddrPort {
	addresses := map[string]netip.AddrPort{}
	for _, h := range o.Hosts {
		addresses[h.Name] = h.SSH
	}
	return addresses
}

// delay has the inventory reach each host's direct address through a relay that adds a time to each round trip.
func (o Operator) delay(direct map[string]netip.AddrPort, roundTrip time.Duration) {
	for _, h := range o.Hosts {
		near, err := o.Delay(o.t.Context(), direct[h.Name].String(), roundTrip)
		must(o.t, err)
		h.SSH = netip.MustParseAddrPort(near.String())
		_, key, _ := strings.Cut(h.KnownHostsLine, " ")
		h.KnownHostsLine = fmt.Sprintf("[%s]:%d %s", h.SSH.Addr(), h.SSH.Port(), key)
	}
	must(o.t, o.WriteInventory())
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
	const few, many, slack = 200, 2000, 1.2
	w := workload{20, "work"}
	small := onLoopback(t, few).applying(w, 1)
	large := onLoopback(t, many).applying(w, 1)
	row("200 hosts, then 2,000, on loopback", "Time grows at most 12 times; at most 500 MiB",
		fmt.Sprintf("%.0f s to %.0f s: %.1f times. %.0f MiB to %.0f MiB", small.seconds, large.seconds,
			large.seconds/small.seconds, small.mib, large.mib),
		large.seconds <= slack*many/few*small.seconds && large.mib <= 500)
}

func TestBenchSteps(t *testing.T) {
	o := Boot(t, 1)
	few := o.applying(workload{100, "/srv/work"}, 3).seconds
	many := o.applying(workload{1000, "/srv/work"}, 3).seconds
	row("100 steps, then 1,000, on one host", "At most 12 times",
		fmt.Sprintf("%.1f s to %.1f s: %.1f times", few, many, many/few), many <= 12*few)
}

func TestBenchStart(t *testing.T) {
	o := onLoopback(t, 1)
	o.Migrate(Done, "init", "starter")
	for _, command := range []string{"version", "validate starter", "validate etcd-private-ips"} {
		took := median(21, func() cost { return o.measure(o.product(), strings.Fields(command)...) }).seconds
		row("`migrate "+command+"`", "Under 50 ms", fmt.Sprintf("%.0f ms", took*1000), took < 0.05)
	}
}

func TestBenchSize(t *testing.T) {
	folder := t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", "-C", "../..", "./cmd/migrate")
	install.Env = append(os.Environ(), "GOBIN="+folder)
	if output, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	program, err := os.Stat(filepath.Join(folder, "migrate"))
	must(t, err)
	size := float64(program.Size()) / 1e6
	row("The program from `go install`", "At most 45 MB", fmt.Sprintf("%.1f MB", size), size <= 45)
}
