package playbook

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Attachment is a file on the controller that an expression has read, or has found missing.
type Attachment struct {
	Content []byte `json:"content,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	// Fingerprint stands in for content that must not be stored.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Beside says that the file was named from a playbook's folder, and so moves with that.
	Beside bool `json:"beside,omitempty"`

	asText  bool // file() has read it
	private bool // its mode keeps it from other users
}

// Attachments reads each file once, so that a run sees the same text from start to end. It is safe for concurrent use.
type Attachments struct {
	Finder Finder
	Home   string
	// Fingerprint tells whether a file that was not stored is still the same.
	Fingerprint func(name string, content []byte) string

	// Optional lets a file that was not stored be unknown if it is gone or has changed. Undoing the write of a file
	// does not need its text.
	Optional bool

	mu      sync.Mutex
	lacking []string
	known   map[string]Attachment // by absolute path, or by path among the bundled playbooks
}

// Restore takes up the files of an earlier session.
func (a *Attachments) Restore(stored map[string]Attachment) {
	a.known = maps.Clone(stored)
}

// Lacking says of each file that is unknown why it is.
func (a *Attachments) Lacking() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.lacking)
}

const presencePrefix = "exists "

// Relocated returns stored files with other paths for those that move with their playbook.
func Relocated(stored map[string]Attachment, rewrite func(string) string) map[string]Attachment {
	if stored == nil {
		return nil
	}
	moved := map[string]Attachment{}
	for key, file := range stored {
		name, presence := strings.CutPrefix(key, presencePrefix)
		switch {
		case file.Beside && presence:
			key = presencePrefix + rewrite(name)
		case file.Beside:
			key = rewrite(name)
		}
		moved[key] = file
	}
	return moved
}

// Stored returns the files read so far, with only the fingerprints of those that seem to hold a secret.
// A secret can be made of any file's text, so none is stored if the playbook or a template so much as speaks of
// sensitive values.
func (a *Attachments) Stored(sources Sources, secret func(content []byte) bool) map[string]Attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	stored := maps.Clone(a.known)
	const word = "sensitive"
	wary := false
	for _, source := range sources {
		wary = wary || slices.ContainsFunc(source.Files, func(file hcltext.File) bool {
			return strings.Contains(file.Text, word)
		})
	}
	for _, file := range stored {
		wary = wary || (!file.asText && strings.Contains(hcltext.NewFile("", file.Content).Text, word))
	}
	for name, file := range stored {
		if file.Content != nil && (file.Fingerprint != "" || file.private || secret(file.Content) ||
			(wary && file.asText && filepath.IsAbs(name))) {
			stored[name] = Attachment{Fingerprint: a.Fingerprint(path.Base(name), file.Content), Beside: file.Beside}
		}
	}
	return stored
}

// resolve returns the path of a file that an expression of a module names, and whether that starts at the module's
// folder.
func (a *Attachments) resolve(m *Module, name string) (string, bool) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		return filepath.Join(a.Home, rest), false
	}
	if filepath.IsAbs(name) {
		return name, false
	}
	return path.Join(m.folder, name), filepath.IsAbs(m.folder)
}

// isPrivate reports whether file() has read a file that is kept from the controller's other users.
func (a *Attachments) isPrivate(m *Module, name string) bool {
	name, _ = a.resolve(m, name)
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.known[name].private
}

func (a *Attachments) read(m *Module, given string, use functions.Use) ([]byte, error) {
	name, beside := a.resolve(m, given)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known == nil {
		a.known = map[string]Attachment{}
	}
	if use == functions.ForPresence {
		return nil, a.presence(name, beside)
	}
	file, known := a.known[name]
	var err error
	switch {
	case !known:
		file.Content, err = a.open(name)
		if err != nil && !os.IsNotExist(err) {
			return nil, err
		}
		file.Missing = err != nil
		file.Beside = beside
		file.private = use == functions.AsText && keptFromOthers(name, m.folder, beside)
	case file.Fingerprint != "" && file.Content == nil:
		places := []string{name}
		if here, err := filepath.Abs(filepath.Join(m.givenFolder, given)); err == nil && beside {
			places = append(places, here)
		}
		file, err = a.recall(file, places)
		if err != nil {
			return nil, a.lack(err)
		}
		file.private = use == functions.AsText && keptFromOthers(name, m.folder, beside)
	}
	file.asText = file.asText || use == functions.AsText
	a.known[name] = file
	if file.Missing {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return file.Content, nil
}

// keptFromOthers is false where the folder of the playbook is closed too, because then it is only the checkout's umask.
func keptFromOthers(name, folder string, beside bool) bool {
	closed := func(name string) bool {
		info, err := os.Stat(name)
		return err == nil && filepath.IsAbs(name) && info.Mode()&0o004 == 0
	}
	return closed(name) && (!beside || !closed(folder))
}

// recall reads a file that was not stored, from where it was or from its place in this checkout.
func (a *Attachments) recall(file Attachment, places []string) (Attachment, error) {
	name := places[0]
	var failure error
	for _, place := range places {
		content, err := a.open(place)
		switch {
		case err != nil:
			failure = cmp.Or(failure,
				fmt.Errorf("%s may hold a secret, so it was not stored with the run, and now it cannot be read (%s). "+
					"Put it back, or work from a checkout that has it", name, err.Error()))
		case a.Fingerprint(path.Base(name), content) == file.Fingerprint,
			a.Fingerprint(name, content) == file.Fingerprint:
			// format 1 has the second
			file.Content = content
			return file, nil
		default:
			failure = fmt.Errorf("%s may hold a secret, so it was not stored with the run, and it has changed since. "+
				"Put it back, or add --reload to take the new text", place)
		}
	}
	return file, failure
}

func (a *Attachments) lack(reason error) error {
	if !a.Optional {
		return reason
	}
	if !slices.Contains(a.lacking, reason.Error()) {
		a.lacking = append(a.lacking, reason.Error())
	}
	return functions.ErrUnknown
}

// presence remembers, under a name of its own, only whether a file was there.
func (a *Attachments) presence(name string, beside bool) error {
	key := presencePrefix + name
	if _, known := a.known[key]; !known {
		stat := os.Stat
		if !filepath.IsAbs(name) {
			stat = func(name string) (fs.FileInfo, error) { return fs.Stat(a.Finder.Bundled, name) }
		}
		_, err := stat(name)
		if err != nil && !os.IsNotExist(err) {
			return err
		}
		a.known[key] = Attachment{Missing: err != nil, Beside: beside}
	}
	if a.known[key].Missing {
		return fs.ErrNotExist
	}
	return nil
}

func (a *Attachments) open(name string) ([]byte, error) {
	if filepath.IsAbs(name) {
		return hcltext.ReadFile(name)
	}
	return fs.ReadFile(a.Finder.Bundled, name)
}
