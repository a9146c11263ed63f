package planner

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/handle"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/engine/plan"
)

// readSet collects what a plan runs and reads, so that a saved plan can be held to it.
type readSet struct {
	mu       sync.Mutex
	commands []plan.ReadOnlyCommand
	files    map[state.HostPath]kind.File
	data     map[state.Place]lookup
}

// lookup is the outputs of a task of data, taken apart.
type lookup struct {
	via        string
	parts      map[string]cty.Value
	attributes map[string][]string // see plan.Observation
}

func newReadSet() *readSet {
	return &readSet{files: map[state.HostPath]kind.File{}, data: map[state.Place]lookup{}}
}

// recorder is a readSet as one task's reader sees it.
type recorder struct {
	*readSet
	task *task.Task
}

func (s *readSet) recorder(t *task.Task) handle.Recorder {
	return recorder{s, t}
}

// Ran implements handle.Recorder.
func (r recorder) Ran(command string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.commands = append(r.commands, plan.ReadOnlyCommand{Place: r.task.Place, Command: command})
}

// Read implements handle.Recorder.
func (r recorder) Read(at state.HostPath, file kind.File) {
	if r.task.Volatile() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.files[at] = file
}

// addData notes the outputs of data, less the volatile. Sensitive ones go by their fingerprint. s may be nil.
func (s *readSet) addData(t *task.Task, r *state.Result) {
	if s == nil || t.Volatile() {
		return
	}
	value, _ := r.Value(t.Decl.ResultType()) // LookUp has just done the same
	found := lookup{t.Via, map[string]cty.Value{}, map[string][]string{}}
	for _, field := range t.Decl.Spec.Outputs {
		if _, hidden := r.Secret[field.Name]; hidden && !r.Private {
			found.parts["its fingerprint"] = cty.StringVal(r.Fingerprint)
		} else if !field.Volatile {
			part, _ := value.GetAttr(field.Name).UnmarkDeep()
			found.flatten(field.Name, part, []string{field.Name})
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.data[t.Place] = found
}

// flatten takes maps and objects apart, so that a difference has a precise name.
func (l lookup) flatten(name string, value cty.Value, attributes []string) {
	ty := value.Type()
	if value.IsNull() || (!ty.IsMapType() && !ty.IsObjectType()) || value.LengthInt() == 0 {
		l.parts[name] = value
		l.attributes[name] = attributes
		return
	}
	for key, part := range value.AsValueMap() {
		inner := attributes
		if ty.IsObjectType() {
			inner = append(slices.Clip(attributes), name+"."+key)
		}
		l.flatten(name+"."+key, part, inner)
	}
}

// sortedCommands lists the playbook's commands in the order of its blocks.
func (s *readSet) sortedCommands(program *task.Program) []plan.ReadOnlyCommand {
	return slices.SortedFunc(slices.Values(s.commands), func(a, b plan.ReadOnlyCommand) int {
		return cmp.Or(
			program.Block(a.Block).Index-program.Block(b.Block).Index,
			state.ComparePlaces(a.Place, b.Place),
			cmp.Compare(a.Command, b.Command),
		)
	})
}

// observations is for when planning has ended, and so knows every secret.
func (p *planner) observations() []plan.Observation {
	var all []plan.Observation
	for at, file := range p.readSet.files {
		all = append(all, p.fileObservation(at, file))
	}
	for at, found := range p.readSet.data {
		seen := plan.Observation{
			Place:      at,
			Values:     map[string]string{},
			Format1:    map[string][]string{},
			Attributes: found.attributes,
		}
		for name, part := range found.parts {
			text := task.Text(part)
			seen.Values[name] = p.brief(found.via, text)
			seen.Format1[name] = []string{text, "digest " + digest.Of(text)}
		}
		all = append(all, seen)
	}
	return all
}

func (p *planner) fileObservation(at state.HostPath, file kind.File) plan.Observation {
	seen := plan.Observation{Place: state.Place{Host: at.Host}, Path: at.Path, Values: map[string]string{}}
	if !file.Exists {
		return seen
	}
	content := p.Program.Secrets.ForDigest(string(file.Content))
	plain := "digest " + digest.Of([]byte(content))
	seen.Format1 = map[string][]string{"content": {plain, "digest " + digest.Of(file.Content)}}
	seen.Values["mode"] = fmt.Sprintf("%04o", file.Mode)
	seen.Values["owner"] = fmt.Sprintf("%d:%d", file.UID, file.GID)
	seen.Values["content"] = plain
	if file.Private || p.Program.Secrets.SeemsIn(content) {
		seen.Values["content"] = p.privateDigest(at.Host, content)
	}
	return seen
}

// brief returns a text that was found on a host if it is fit to show on one line, and a digest if not.
func (p *planner) brief(name, text string) string {
	const longest = 300
	switch {
	case p.Program.Secrets.SeemsIn(text):
		return p.privateDigest(name, text)
	case len(text) > longest || strings.Contains(text, "\n"):
		return "digest " + digest.Of(text)
	}
	return text
}

// privateDigest is for a text that a host keeps from its users, where there may be no run yet to hold a key.
// The key is the machine's ID, which is stored nowhere else. A host that has none gets a fingerprint.
func (p *planner) privateDigest(name, text string) string {
	if key := p.Hosts.Machine(name); key != "" {
		return "keyed digest " + digest.Keyed(key, text)
	}
	return "fingerprint " + digest.Fingerprint(name, []byte(text))
}
