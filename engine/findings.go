package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty"
)

// findings collects what a preview runs and reads. A nil one collects nothing.
type findings struct {
	mu       sync.Mutex
	commands []ReadOnlyCommand
	files    map[hostPath]File
	data     map[Place]lookup
}

// lookup is the outputs of a data task, taken apart.
type lookup struct {
	via   string
	parts map[string]cty.Value
	// attributes lists for each part the starts of its name that end in an attribute of the kind's, and not in the key of a map.
	attributes map[string][]string
}

func newFindings() *findings {
	return &findings{files: map[hostPath]File{}, data: map[Place]lookup{}}
}

// witness is findings as one task's Reader sees it.
type witness struct {
	*findings
	at       Place
	volatile bool
}

func (w witness) ran(command string) {
	if w.findings != nil && command != "" {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.commands = append(w.commands, ReadOnlyCommand{w.at, command})
	}
}

func (w witness) read(host, name string, file File) {
	if w.findings != nil && !w.volatile {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.files[hostPath{host, name}] = file
	}
}

// lookedUp notes the outputs of a data task, less the volatile. Sensitive ones go by their fingerprint.
func (w witness) lookedUp(t *task, r *result) {
	if w.findings == nil || w.volatile {
		return
	}
	value, _ := r.value(t.block.ResultType()) // resultOf has just done the same
	found := lookup{t.Via, map[string]cty.Value{}, map[string][]string{}}
	for _, field := range t.block.Spec.Outputs {
		if _, secret := r.secret[field.Name]; secret && !r.private {
			found.parts["its fingerprint"] = cty.StringVal(r.Fingerprint)
		} else if !field.Volatile {
			part, _ := value.GetAttr(field.Name).UnmarkDeep()
			found.flatten(field.Name, part, []string{field.Name})
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.data[w.at] = found
}

// flatten takes maps and objects apart, so that a difference has a precise name.
func (l lookup) flatten(name string, value cty.Value, attributes []string) {
	ty := value.Type()
	if value.IsNull() || (!ty.IsMapType() && !ty.IsObjectType()) || value.LengthInt() == 0 {
		l.parts[name], l.attributes[name] = value, attributes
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

// sighting is a file or a data block as a plan found it.
type sighting struct {
	Place
	Path   string            `json:"path,omitempty"`
	Values map[string]string `json:"values"`

	unhidden   map[string][]string // the forms that format 1, which hid less, may have for a value
	attributes map[string][]string // see lookup
}

// agrees reports whether one value is as an earlier sighting has it. An output that the release
// which made that did not have at all is no difference.
func (s sighting) agrees(earlier map[string]string, name string) bool {
	was, had := earlier[name]
	if had || s.Path != "" {
		return was == s.Values[name] || slices.Contains(s.unhidden[name], was)
	}
	if s.Values[name] == "{}" {
		return true // format 1 left an empty map out
	}
	return slices.ContainsFunc(s.attributes[name], func(attribute string) bool {
		parent := attribute[:strings.LastIndex(attribute, ".")+1]
		return !hasName(earlier, attribute, attribute+".") && (parent == "" || hasName(earlier, "", parent))
	})
}

func hasName(values map[string]string, name, prefix string) bool {
	for other := range values {
		if other == name || strings.HasPrefix(other, prefix) {
			return true
		}
	}
	return false
}

// sightings is for when the preview has ended, and so knows every secret. Those
// are taken out even before hashing, because a digest lets one test a guess.
func (s *session) sightings(f *findings) []sighting {
	var all []sighting
	for at, file := range f.files {
		one := sighting{Place: Place{Host: at.host}, Path: s.secrets.redact(at.path), Values: map[string]string{}}
		if file.Exists {
			content := s.secrets.redactDeclared(string(file.Content))
			one.Values["content"] = "digest " + digestOf([]byte(content))
			one.Values["mode"], one.Values["owner"] = fmt.Sprintf("%04o", file.Mode), fmt.Sprintf("%d:%d", file.UID, file.GID)
			one.unhidden = map[string][]string{"content": {one.Values["content"], "digest " + digestOf(file.Content)}}
			if file.Private || s.secrets.mask(content) != content {
				one.Values["content"] = s.privateDigest(at.host, content)
			}
		}
		all = append(all, one)
	}
	for at, found := range f.data {
		one := sighting{Place: at, Values: map[string]string{}, unhidden: map[string][]string{}, attributes: found.attributes}
		for name, part := range found.parts {
			name, text := s.secrets.redact(name), plainly(part)
			one.Values[name], one.unhidden[name] = s.brief(found.via, text), []string{text, "digest " + digestOf(text)}
		}
		all = append(all, one)
	}
	slices.SortFunc(all, func(a, b sighting) int {
		return cmp.Or(comparePlaces(a.Place, b.Place), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Values["content"], b.Values["content"]))
	})
	return all
}

// brief returns a text that was found on a host if it is fit to show on one line, and a digest if not.
func (s *session) brief(host, text string) string {
	const longest = 300
	switch {
	case s.secrets.mask(text) != text:
		return s.privateDigest(host, text)
	case len(text) > longest || strings.Contains(text, "\n"):
		return "digest " + digestOf(text)
	}
	return text
}

func comparePlaces(a, b Place) int {
	return cmp.Or(cmp.Compare(a.Block, b.Block), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Key, b.Key))
}

// ranCommands lists the playbook's commands in the order of its blocks.
func (s *session) ranCommands(f *findings) []ReadOnlyCommand {
	all := slices.Clone(f.commands)
	for i := range all {
		all[i].Command = s.secrets.redact(all[i].Command)
	}
	slices.SortFunc(all, func(a, b ReadOnlyCommand) int {
		return cmp.Or(s.blocks[a.Block].Index-s.blocks[b.Block].Index, comparePlaces(a.Place, b.Place), cmp.Compare(a.Command, b.Command))
	})
	return slices.Compact(all)
}

func (w *walk) witness(t *task) witness {
	return witness{w.findings, t.Place, t.kind.Volatile || t.block.Volatile}
}
