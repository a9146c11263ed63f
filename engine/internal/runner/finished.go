package runner

import (
	"maps"
	"slices"

	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
)

// finished is a step that has been seen to be done on a host.
type finished struct {
	*task.Task
	later    []state.Intent // what the run has done since it last saw the step so, and may have taken its work back
	redone   []state.Intent // what earlier steps have done again since, which has no right to
	reloaded bool           // it has other arguments than it had then
}

// finishedSteps leaves out those that a later step is known to have taken back, unless a reload has changed them.
func (r *Runner) finishedSteps(review Review) []finished {
	index := r.indexIntents()
	places, lookedAt := r.State().Superseded()
	superseded := map[state.Place]bool{}
	for _, at := range places {
		superseded[at] = true
	}
	var all []finished
	for _, b := range r.Program.All {
		if b.Family != playbook.Step || r.Program.OnlyForOthers(b) || r.Program.Traits(b).Volatile {
			continue
		}
		for _, t := range r.View.Finished(b) {
			seq := r.State().Result(t.Place).Seq
			switch {
			case review.Reloaded && r.hasOtherArguments(t, review):
				all = append(all, finished{Task: t, reloaded: true})
			case seq > lookedAt || !superseded[t.Place]:
				all = append(all, r.withIntentsSince(t, max(seq, r.State().LastLook(t.Place)), index))
			}
		}
	}
	return all
}

func (r *Runner) hasOtherArguments(t *task.Task, review Review) bool {
	before := r.State().Result(t.Place).Arguments
	return (t.Sensitive && review.NewSecrets) || (before != "" && before != r.Program.ArgumentsDigest(t))
}

// intentIndex has the run's intents, oldest first.
type intentIndex struct {
	byHost map[string][]state.Intent
	opaque []state.Intent // the first of each run of them from one block
}

func (r *Runner) indexIntents() intentIndex {
	index := intentIndex{byHost: map[string][]state.Intent{}}
	lastOpaque := ""
	for _, intent := range r.State().Intents() {
		for _, name := range sets.Union([]string{intent.Via}, intent.Host) {
			index.byHost[name] = append(index.byHost[name], intent)
		}
		if intent.Block != lastOpaque && r.Program.IsOpaque(intent.Block, intent.Files) {
			index.opaque = append(index.opaque, intent)
			lastOpaque = intent.Block
		}
	}
	return index
}

// withIntentsSince gathers those since a record that may have taken a step's work back.
// A kind that is not isolated may also see what a later step has done from another host.
func (r *Runner) withIntentsSince(t *task.Task, since int, index intentIndex) finished {
	var later []state.Intent
	for _, name := range task.Hosts(t) {
		intents := index.byHost[name]
		first, _ := slices.BinarySearchFunc(intents, since, func(intent state.Intent, seq int) int {
			return intent.Seq - seq
		})
		later = append(later, intents[first:]...)
	}
	for _, intent := range index.opaque {
		b := r.Program.Block(intent.Block)
		if !t.Traits.Isolated() && intent.Seq > since && b != nil && b.Index > t.Decl.Index {
			later = append(later, intent)
		}
	}
	isEarlier := func(intent state.Intent) bool {
		b := r.Program.Block(intent.Block)
		return b != nil && b.Index < t.Decl.Index && !b.Temporary && intent.Host == t.Host
	}
	redone := sets.Filter(later, isEarlier)
	return finished{Task: t, later: slices.DeleteFunc(later, isEarlier), redone: redone}
}

// eachByHost looks at the steps of one host in turn, and at the hosts in parallel. The runner that it hands to look
// reads ahead.
func (r *Runner) eachByHost(steps []finished, look func(r *Runner, i int, f finished)) {
	byHost := map[string][]int{}
	var tasks []*task.Task
	for i, f := range steps {
		byHost[f.Via] = append(byHost[f.Via], i)
		tasks = append(tasks, f.Task)
	}
	looking := *r
	looking.ReadAhead(slices.Values(tasks))
	names := slices.Sorted(maps.Keys(byHost))
	r.Parallel(len(names), func(h int) {
		for _, i := range byHost[names[h]] {
			look(&looking, i, steps[i])
		}
	})
}
