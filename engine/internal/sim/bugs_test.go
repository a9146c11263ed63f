package sim_test

import (
	"encoding/json"
	"errors"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "build the engine with each planted bug, and require that a simulation finds it")

const repository = "../../.."

// A bug is one replacement in a file.
type bug struct {
	name, file   string
	right, wrong string
	// breaks is the start of the invariant that must fail. If it is empty, any will do.
	breaks string
}

var bugs = []bug{
	{
		"a check is skipped if its stage has no work", "engine/internal/sched/skip.go",
		"return s.pastStage(tasks, s.nodes[s.nodes.holding(check)+1:])", "return nothingToDo",
		"no step past a check",
	},
	{
		"no check is asked on a host with no work", "engine/internal/sched/skip.go",
		"case in.Idle && slices.ContainsFunc(nodes[i+1:], node.changesOfItself):", "case in.Idle:",
		"no step past a check",
	},
	{
		"a host need not prove who it is", "engine/internal/state/session.go",
		"return s.claimed[host] && s.begun > 0", "return false && s.begun > 0",
		"",
	},
	{
		"finished steps are taken on trust", "engine/internal/runner/lostwork.go",
		"work[i], unseen[i] = r.lostWorkOf(f)", `work[i] = ""`,
		`"done" is true`,
	},
	{
		"a run ends without a last look", "engine/internal/sched/sched.go",
		"cmp.Or(s.exec.Recheck(), err)", "err",
		`"done" is true`,
	},
	{
		"a write that was never made is undone", "steps/internal/files/restore.go",
		"if err != nil || !traces.Made {", "if err != nil {",
		"",
	},
	{
		"an intent is not synced", "engine/internal/store/private.go",
		"return s.Commit(records...)", "return s.Append(records...)",
		"no effect before a durable intent",
	},
	{
		"an API is called before a replica has the intent", "engine/internal/runner/apply.go",
		"return t.Traits.Applies || t.Change.Irreversible || !r.store.IsReplica(t.Via)", "return false",
		"no effect before a durable intent",
	},
	{
		"a rollback restarts nothing", "engine/internal/sched/restart.go",
		"direction == kind.Rollback && !begun:", "direction == kind.Rollback && (begun || !begun):",
		"no restart lost",
	},
	{
		"no gate is asked after a change", "engine/internal/sched/gates.go",
		"case at == afterChange && late,", "case at == afterChange,",
		"no more hosts down",
	},
	{
		"no gate is asked before a turn", "engine/internal/sched/rolling.go",
		"return s.gates(in, direction, beforeTurn)", "return nil",
		"no turn before its gate",
	},
	{
		"a claim leaves other controllers their tokens", "engine/internal/store/store.go",
		"controller: config.Platform.Random(),", `controller: "same",`,
		"",
	},
	{
		"a claim does not wait for running commands", "engine/internal/store/fence.go",
		"case len(claimed.Running) > 0:", "case len(claimed.Running) < 0:",
		"",
	},
	{
		"a run makes changes that its plan did not show", "engine/internal/runner/consent.go",
		"} else if !approved {", "} else if !approved && false {",
		"the run stays within its plan",
	},
	{
		"a command hides what others have done", "engine/internal/runner/apply.go",
		"Untouched: x.untouched}", "}",
		"",
	},
	{
		"a rollback passes an irreversible step", "engine/internal/sched/noreturn.go",
		"if !step.Prior.Irreversible || (", "if true || (",
		"no rollback past",
	},
	{
		"a host that is found has no news", "engine/internal/store/lost.go",
		"if r.TellsOfChangeOn(theirs.host) {", "if false {",
		"",
	},
	{
		"a rollback forgets what it has left on a lost host", "engine/internal/state/apply.go",
		" && !s.lost.has(host) }\n\tfor _, address", " }\n\tfor _, address",
		"",
	},
	{
		"the journal gets changes as they are", "engine/internal/secret/exits.go",
		"r.Change = new(s.Change(*r.Change, r.Sensitive))", "",
		"no secret leaves",
	},
}

// TestPlantedBugs only sees that each bug can still be planted, unless it is given -plant.
func TestPlantedBugs(t *testing.T) {
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			file := must(filepath.Abs(filepath.Join(repository, b.file)))(t)
			source := string(must(os.ReadFile(file))(t))
			if count := strings.Count(source, b.right); count != 1 {
				t.Fatalf("%s has %q %d times", b.file, b.right, count)
			}
			if !*plant {
				return
			}
			output := simulateWith(t, file, strings.Replace(source, b.right, b.wrong, 1))
			found := regexp.MustCompile(`seed \d+: ` + regexp.QuoteMeta(b.breaks) + `.*`).FindString(output)
			if found == "" {
				t.Fatalf("it was not found:\n%s", output)
			}
			t.Log(found)
		})
	}
}

// simulateWith runs the simulation with another text for a file, which stays as it is.
func simulateWith(t *testing.T, file, source string) string {
	planted := filepath.Join(t.TempDir(), "planted.go")
	overlay := filepath.Join(t.TempDir(), "overlay.json")
	replacements := must(json.Marshal(map[string]map[string]string{"Replace": {file: planted}}))(t)
	err := errors.Join(os.WriteFile(planted, []byte(source), 0o600),
		os.WriteFile(overlay, replacements, 0o600))
	if err != nil {
		t.Fatal(err)
	}
	command := exec.CommandContext(t.Context(), "go", "test", "-vet=off", "-overlay", overlay, "./engine",
		"-run", "TestSimulation", "-seeds", "1-20000")
	command.Dir = repository
	output, _ := command.CombinedOutput() // which says why it failed, if it did
	return string(output)
}
