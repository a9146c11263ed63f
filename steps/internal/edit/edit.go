// Package edit changes values in environment files, systemd units, YAML, TOML,
// INI and plain lines, and leaves all other bytes alone. It does no I/O.
//
// An editor proposes splices of the original text, best first, and takes the
// first that reads back as the old content plus the change. If none does, it
// refuses. Errors never quote values, which may be secrets.
package edit

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
)

// Edits are changes to the keys of one file. Keys use HCL's traversal syntax,
// and a last index that starts with a dash names a flag. For each key the order
// is set, add, remove.
type Edits struct {
	// Set holds JSON values, where null deletes the key. Env, Unit, INI and flags
	// take a scalar as text, and join a list with Separator.
	Set map[string]json.RawMessage
	// Add holds items that a list must have. A missing key is created.
	Add map[string][]string
	// Remove holds items that a list must not have.
	Remove map[string][]string
	// Separator, if given, makes a string value a list.
	Separator string
}

// A Change shows a key before and after an edit, where nil means absent.
type Change struct {
	Key           string
	Before, After *string
}

// A format is a kind of file. Its text has LF line endings and no BOM.
type format interface {
	// get returns a key's value, or nil. Different values give different text.
	get(text string, k key) (*string, error)
	// apply makes one splice towards o, or none if o holds already.
	apply(text string, o op) (string, error)
}

var errUnsafe = errors.New("the change cannot be written here so that it reads back as asked and leaves the rest " +
	"alone: simplify this part of the file by hand, or replace the whole file")

// Validate reports the mistakes that show without a file.
func (e Edits) Validate() error {
	_, err := e.tasks()
	return err
}

// A task is all that happens to one key.
type task struct {
	key key
	ops []op
}

// tasks returns the edits in the order of their keys.
func (e Edits) tasks() ([]task, error) {
	names := slices.Collect(maps.Keys(e.Set))
	names = slices.AppendSeq(names, maps.Keys(e.Add))
	names = slices.AppendSeq(names, maps.Keys(e.Remove))
	slices.Sort(names)
	var tasks []task
	for _, name := range slices.Compact(names) {
		k, err := parseKey(name)
		if err != nil {
			return nil, err
		}
		for _, t := range tasks {
			if slices.Equal(t.key.path, k.path) {
				return nil, fmt.Errorf("%s and %s are the same key: spell it one way", t.key.name, name)
			}
		}
		ops, err := e.ops(k)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		tasks = append(tasks, task{k, ops})
	}
	return tasks, nil
}

func (e Edits) run(f format, src []byte) ([]byte, []Change, error) {
	tasks, err := e.tasks()
	if err != nil {
		return nil, nil, err
	}
	out, changes, err := perform(f, src, tasks)
	if err != nil || len(changes) == 0 {
		return out, nil, err
	}
	// Keys can overlap, as a list and a flag in it do.
	_, again, err := perform(f, out, tasks)
	if err == nil && len(again) > 0 {
		err = fmt.Errorf("%s: the edits contradict each other, so every run would change the file: drop one of them",
			again[0].Key)
	}
	if err != nil {
		return nil, nil, err
	}
	return out, changes, nil
}

func perform(f format, src []byte, tasks []task) ([]byte, []Change, error) {
	// Reading first makes errors name the lines of the untouched file.
	before, err := values(f, src, tasks...)
	if err != nil {
		return nil, nil, err
	}
	out := src
	for _, t := range tasks {
		out, err = t.perform(f, out)
		if err != nil {
			return nil, nil, err
		}
	}
	after, err := values(f, out, tasks...)
	if err != nil {
		return nil, nil, err
	}
	var changes []Change
	for i, t := range tasks {
		if !same(before[i], after[i]) {
			changes = append(changes, Change{t.key.name, display(before[i]), display(after[i])})
		}
	}
	if len(changes) == 0 {
		return src, nil, nil
	}
	return out, changes, nil
}

// perform returns src itself if the task's operations cancel out.
func (t task) perform(f format, src []byte) ([]byte, error) {
	before, err := values(f, src, t)
	if err != nil {
		return nil, err
	}
	out := src
	for _, o := range t.ops {
		out, err = settle(out, func(text string) (string, error) { return f.apply(text, o) })
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.key.name, err)
		}
	}
	after, err := values(f, out, t)
	if err != nil || same(before[0], after[0]) {
		return src, err
	}
	return out, nil
}

func values(f format, src []byte, tasks ...task) ([]*string, error) {
	text, err := decode(src)
	if err != nil {
		return nil, err
	}
	found := make([]*string, len(tasks))
	for i, t := range tasks {
		found[i], err = f.get(text, t.key)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", t.key.name, err)
		}
	}
	return found, nil
}

// choose returns the first candidate that ok accepts.
func choose(candidates []string, ok func(string) bool) (string, error) {
	if i := slices.IndexFunc(candidates, ok); i >= 0 {
		return candidates[i], nil
	}
	return "", errUnsafe
}

func same(a, b *string) bool { return a == b || a != nil && b != nil && *a == *b }

func display(value *string) *string {
	if value == nil {
		return nil
	}
	return new(thaw(*value))
}
