package playbook

import (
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

	asText bool // file() has read it
}

// Attachments reads each file once, so that a run sees the same text from start to end. It is safe for concurrent use.
type Attachments struct {
	Finder Finder
	Home   string
	// Fingerprint tells whether a file that was not stored is still the same.
	Fingerprint func(name string, content []byte) string

	mu    sync.Mutex
	known map[string]Attachment // by absolute path, or by path among the bundled playbooks
}

// Restore takes up the files of an earlier session.
func (a *Attachments) Restore(stored map[string]Attachment) {
	a.known = maps.Clone(stored)
}

// Stored returns the files read so far, with only the fingerprints of those that seem to hold a secret.
// A secret can be made of any file's text, so none is stored if the playbook or a template so much as speaks of sensitive values.
func (a *Attachments) Stored(sources Sources, secret func(content []byte) bool) map[string]Attachment {
	a.mu.Lock()
	defer a.mu.Unlock()
	stored := maps.Clone(a.known)
	const word = "sensitive"
	wary := false
	for _, source := range sources {
		wary = wary || slices.ContainsFunc(source.Files, func(file hcltext.File) bool { return strings.Contains(file.Text, word) })
	}
	for _, file := range stored {
		wary = wary || (!file.asText && strings.Contains(hcltext.NewFile("", file.Content).Text, word))
	}
	for name, file := range stored {
		if file.Content != nil && (file.Fingerprint != "" || secret(file.Content) || (wary && file.asText && filepath.IsAbs(name))) {
			stored[name] = Attachment{Fingerprint: a.Fingerprint(name, file.Content)}
		}
	}
	return stored
}

func (a *Attachments) read(folder, name string, use functions.Use) ([]byte, error) {
	if rest, ok := strings.CutPrefix(name, "~/"); ok {
		name = filepath.Join(a.Home, rest)
	} else if !filepath.IsAbs(name) {
		name = path.Join(folder, name)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.known == nil {
		a.known = map[string]Attachment{}
	}
	if use == functions.ForPresence {
		return nil, a.presence(name)
	}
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
		file.Content, file.Missing = content, err != nil
	}
	file.asText = file.asText || use == functions.AsText
	a.known[name] = file
	if file.Missing {
		return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
	}
	return file.Content, nil
}

// presence remembers, under a name of its own, only whether a file was there.
func (a *Attachments) presence(name string) error {
	key := "exists " + name
	if _, known := a.known[key]; !known {
		stat := os.Stat
		if !filepath.IsAbs(name) {
			stat = func(name string) (fs.FileInfo, error) { return fs.Stat(a.Finder.Bundled, name) }
		}
		_, err := stat(name)
		if err != nil && !os.IsNotExist(err) {
			return err
		}
		a.known[key] = Attachment{Missing: err != nil}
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
