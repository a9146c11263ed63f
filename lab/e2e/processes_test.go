//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// processesForAStep counts those that one more step of a sort starts on a host, from its plan to the last look.
// The kernel numbers the processes of each host apart.
func (o Operator) processesForAStep(step string) float64 {
	const few, many = 4, 44
	h := o.Hosts[0]
	lastProcess := func() int {
		number, err := strconv.Atoi(strings.TrimSpace(o.On(h, "echo $$")))
		must(o.t, err)
		return number
	}
	count := func(steps int) int {
		w := workload{steps, "/srv/work"}
		o.On(h, w.reset())
		o.Write("work.hcl", w.each(step, step, step))
		before := lastProcess()
		o.Migrate(Done, applyWork()...)
		return lastProcess() - before
	}
	count(few) // the first login starts more
	return float64(count(many)-count(few)) / (many - few)
}

func TestProcessesForAStep(t *testing.T) {
	o := Boot(t, 1)
	for step, most := range map[string]float64{fileStep: 10, keyStep: 17, commandStep: 18} {
		// What else runs on the host adds a fraction.
		if count := o.processesForAStep(step); count < 1 || count >= most+1 {
			t.Errorf("%.1f processes, and not %.0f, for each %s", count, most, step)
		}
	}
}

func TestBenchProcesses(t *testing.T) {
	o := Boot(t, 1)
	file, key, command := o.processesForAStep(fileStep), o.processesForAStep(keyStep), o.processesForAStep(commandStep)
	row("Processes on the host for a changing step", "At most 10",
		fmt.Sprintf("%.0f for a new file, %.0f for a key, %.0f for a command", file, key, command),
		max(file, key, command) < 10.5)
}
