package playbook

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/zclconf/go-cty/cty/function"

	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Attachment is a file on the controller that an expression has read, or has found missing.
type Attachment struct {
	Content []byte `json:"content,omitempty"`
	Missing bool   `json:"missing,omitempty"`
	// Fingerprint stands in for content that must not be stored.
	Fingerprint string `json:"fingerprint,omitempty"`
}

// Attachments reads each file once, so that a run sees the same text from start to end. It is safe for concurrent use.
type Attachments struct {
	Finder Finder
	Home   string
	// Fingerprint tells whether a file that was not stored is still the same.
	Fingerprint func(name string, content []byte) string

	mu        sync.Mutex
	known     map[string]Attachment // by absolute path, or by path among the bundled playbooks
	functions map[string]map[string]function.Function
}

// Restore takes up the files of an earlier session.
func (a *Attachments) Restore(stored map[string]Attachment) {
	a.known = maps.Clone(stored)
}

// Stored returns the files read so far, with only the fingerprints of those that hold a secret.
func (a *Attachments) Stored(secret func(content []byte) bool) map[string]Attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	stored := maps.Clone(a.known)
	for name, file := range stored {
		if file.Content != nil && (file.Fingerprint != "" || secret(file.Content)) {
			stored[name] = Attachment{Fingerprint: a.Fingerprint(name, file.Content)}
		}
	}
	return stored
}

// functionsOf returns all functions, as the expressions of a module have them.
func (a *Attachments) functionsOf(m *Module) map[string]function.Function {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.functions == nil {
		a.functions = map[string]map[string]function.Function{}
	}
	if a.functions[m.folder] == nil {
		all := functions.Files(func(name string) ([]byte, error) { return a.read(m.folder, name) })
		maps.Copy(all, allFunctions())
		a.functions[m.folder] = all
	}
	return a.functions[m.folder]
}

func (a *Attachments) read(folder, name string) ([]byte, error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(a.Home, rest)
	} else if !filepath.IsAbs(name) {
		name = path.Join(folder, name)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	file, known := a.known[name]
	if !known || (file.Fingerprint != "" && file.Content == nil) {
		content, err := a.open(name)
		switch {
		case known && err != nil:
			return nil, fmt.Errorf("%s may hold a secret, so it was not stored with the run, and now it cannot be read (%s). Put it back", name, err.Error())
		case known && a.Fingerprint(name, content) != file.Fingerprint:
			return nil, fmt.Errorf("%s may hold a secret, so it was not stored with the run, and it has changed since. Put it back, or add --reload to take the new text", name)
		case err != nil && !os.IsNotExist(err):
			return nil, err
		}
		if file.Content, file.Missing = content, err != nil; a.known == nil {
			a.known = map[string]Attachment{}
		}
		a.known[name] = file
	}
	if file.Missing {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return file.Content, nil
}

func (a *Attachments) open(name string) ([]byte, error) {
	if filepath.IsAbs(name) {
		return hcltext.ReadFile(name)
	}
	return fs.ReadFile(a.Finder.Bundled, name)
}
