package engine

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
)

// What a host keeps from its other users is stored only there, in the run's folder, after a random key.
// The journal has the digest of both, which names the file and lets nobody test a guess.

const keepScript = `set -e
[ -d "${file%/*/*}" ] || (umask 022 && mkdir -p "${file%/*/*}")
umask 077
[ -d "${file%/*}" ] || mkdir "${file%/*}"
cat >"$file"
sync "$file" "${file%/*}"`

func (s *session) onKept(ctx context.Context, host, name string, command Command) (string, error) {
	ctx, cancel := s.within(ctx, lockPatience)
	defer cancel()
	l, err := s.fleet.reach(ctx, host)
	if err != nil {
		return "", err
	}
	command.Script = script(map[string]string{"file": path.Join(l.dir, s.run, "private."+name)}) + command.Script
	return l.query(ctx, command)
}

// keep stores a private value on a host, and returns its name. The host need not be locked.
func (s *session) keep(ctx context.Context, host string, value []byte) (string, error) {
	content := append([]byte(rand.Text()+"\n"), value...)
	name := digestOfBytes(content)
	s.recording.Lock()
	s.kept[name], s.keptOn = value, union(s.keptOn, host)
	s.recording.Unlock()
	if _, err := s.onKept(ctx, host, name, Command{Script: keepScript, Stdin: content}); err != nil {
		return name, fmt.Errorf("cannot store a private value in the run's folder on %s: %w", host, err)
	}
	return name, nil
}

func (s *session) recall(ctx context.Context, host, name string) ([]byte, error) {
	content, err := s.onKept(ctx, host, name, Command{Script: `cat "$file"`})
	if err == nil && digestOfBytes([]byte(content)) != name {
		err = errors.New("it has been altered")
	}
	_, value, _ := strings.Cut(content, "\n")
	return []byte(value), err
}

// notePublic gathers the text that the journal holds anyway.
func (s *session) notePublic() {
	stored, _ := json.Marshal(struct { // all of it is stored as JSON
		Hosts     inventory.Inventory
		Variables map[string]json.RawMessage
	}{s.setup.Inventory, s.setup.Variables})
	public := []string{string(stored)}
	for _, source := range s.setup.Sources {
		for _, file := range source.Files {
			public = append(public, file.Text)
		}
	}
	// A run of format 1 has stored such a variable, and must not have to be given it again. It is only hidden.
	for name, value := range s.inputs.Variables {
		if s.setup.isFormat1() && isSecretName(name) && s.playbook.Root.Variables[name].Undeclared() {
			s.secrets.learn(value.Mark(playbook.Private))
		}
	}
	s.secrets.public = strings.Join(public, "\n")
}

// isPrivate reports whether data says so of what it has read.
func (t *task) isPrivate() bool {
	data, ok := reflect.TypeAssert[PrivateData](t.Kind)
	return ok && data.Private()
}

func (w *walk) privateResult(b *playbook.Block, public, private schema.Outputs) (*result, error) {
	r := &result{Outputs: public, secret: private, private: true}
	value, err := private.Value(b.ResultType())
	// A digest is not worth hiding if what it stands for is not.
	worthHiding := false
	eachText(value, nil, func(text string, _ cty.ValueMarks) {
		worthHiding = worthHiding || (w.secrets.worthHiding(text) && !isDigestIn(value, text))
	})
	if worthHiding {
		w.secrets.learn(value.Mark(playbook.Private))
	}
	r.hides = worthHiding && !w.setup.isFormat1()
	return r, err
}

func isDigestIn(value cty.Value, digest string) (found bool) {
	if len(digest) != 2*sha256.Size {
		return false
	}
	eachText(value, nil, func(text string, _ cty.ValueMarks) {
		found = found || File{Exists: true, Content: []byte(text)}.Digest() == digest
	})
	return found
}

// keepResult stores the outputs of private data where they were read. If that fails, this session can still go on.
func (w *walk) keepResult(ctx context.Context, t *task, r *result) {
	if !r.private || w.mode != live || !w.journalled() {
		return
	}
	encoded, _ := json.Marshal(r.secret) // they are JSON already
	var err error
	r.Via = t.Via
	if r.Kept, err = w.keep(ctx, t.Via, encoded); err != nil {
		w.emit(Event{Type: EventWarning, Place: t.Place, Message: err.Error() + ". A resume that needs it will have to read it again"})
	}
}

// keepUndo moves private undo data from the tasks' intents to their hosts.
func (w *walk) keepUndo(ctx context.Context, records []record, tasks []*task) error {
	intents := records[len(records)-len(tasks):]
	return inParallel(len(tasks), func(i int) (err error) {
		t, change := tasks[i], intents[i].Change
		if change.Undo == nil || (!change.PrivateUndo && !w.secrets.privateWithin(string(change.Undo))) {
			return nil
		}
		if intents[i].Direction == Forward {
			intents[i].Kept, err = w.keep(ctx, t.Via, change.Undo)
		}
		change.Undo = nil
		return failed(t.Place, err)
	})
}

// recallPrivate fetches the run's private values. One that cannot be had is unknown, and stops only what needs it.
// If data mayDiffer, it is read again instead.
func (w *walk) recallPrivate(ctx context.Context, mayDiffer bool) {
	for _, b := range w.playbook.All {
		p := w.state.of(b.Address())
		for _, at := range slices.SortedFunc(maps.Keys(p.results), compareSlots) {
			if r := p.results[at]; r.Kept != "" && r.secret == nil {
				p.store(at, w.recallResult(ctx, b, at, r, mayDiffer), r.final)
			}
		}
		for _, e := range p.effects {
			if e.kept == "" {
				continue
			}
			if value, err := w.recall(ctx, e.via, e.kept); err == nil {
				w.kept[e.kept] = value
			} else {
				w.lacking = append(w.lacking, fmt.Sprintf("The undo data of %s is kept only on %s, and cannot be read there (%v).", b.Address(), e.via, err))
			}
		}
	}
}

func (w *walk) recallResult(ctx context.Context, b *playbook.Block, at slot, r result, mayDiffer bool) result {
	var outputs schema.Outputs
	value, err := w.recall(ctx, r.Via, r.Kept)
	if err == nil {
		err = json.Unmarshal(value, &outputs)
	}
	var recalled *result
	if err == nil {
		recalled, err = w.privateResult(b, r.Outputs, outputs)
	} else if mayDiffer {
		recalled, err = w.readAgain(ctx, b, at)
	}
	if err == nil && recalled != nil {
		return *recalled
	}
	w.lacking = append(w.lacking, fmt.Sprintf("What %s has read is kept only on %s, and cannot be read there (%v). To read it again, add --reload.", b.Address(), r.Via, err))
	r.unknown, r.hides = true, true
	return r
}

func compareSlots(a, b slot) int {
	return comparePlaces(Place{Host: a.host, Key: a.key}, Place{Host: b.host, Key: b.key})
}

func (s *session) lackError() error {
	reasons := union(s.lacking, s.inputs.Files.Lacking()...)
	return &haltError{reason: "this needs something that is not stored with the run.\n" + strings.Join(reasons, "\n")}
}

// unlessLacking explains a value that is not known, if it can.
func (s *session) unlessLacking(diags hcl.Diagnostics) error {
	if diags[0].Summary == playbook.NotKnown && len(s.lacking)+len(s.inputs.Files.Lacking()) > 0 {
		return s.lackError()
	}
	return diags
}

// canRun refuses tasks with arguments that even the run does not know.
func (w *walk) canRun(tasks []*task) error {
	if i := slices.IndexFunc(tasks, func(t *task) bool { return t.Unknown }); i >= 0 && w.mode == live {
		return failed(tasks[i].Place, w.lackError())
	}
	return nil
}

// canUndo is true of a write of files whatever its arguments, because its undo data says all.
func (w *walk) canUndo(t *task, e effect) bool {
	if e.kept != "" && w.kept[e.kept] == nil {
		return false
	}
	if len(e.files) > 0 {
		t.Unknown = false
	}
	return !t.Unknown || w.pretended(t) || len(w.lacking)+len(w.inputs.Files.Lacking()) == 0
}

// A private key of a for_each goes by its position wherever it is shown or stored.
const privateKeyPrefix = "private "

func (w *walk) shownKey(element playbook.Element, i int) string {
	if element.Private && w.secrets.worthHiding(element.Key) {
		return privateKeyPrefix + strconv.Itoa(i+1)
	}
	return element.Key
}

// realKey is the reverse of shownKey.
func (w *walk) realKey(b *playbook.Block, at slot) string {
	n, err := strconv.Atoi(strings.TrimPrefix(at.key, privateKeyPrefix))
	if err != nil || !strings.HasPrefix(at.key, privateKeyPrefix) {
		return at.key
	}
	e := w.evaluator()
	elements, _ := e.Each(b, e.Bind(at.host)) // it has been evaluated before
	if n < 1 || n > len(elements) || w.shownKey(elements[n-1], n-1) != at.key {
		return at.key
	}
	return elements[n-1].Key
}
