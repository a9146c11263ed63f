// Package load turns what the operator names, or what a run has stored, into a program: a playbook with its inventory
// and variables. It also says what of that may be stored.
package load

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/habits"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/kind"
)

// Config is where a [Loader] reads from.
type Config struct {
	Kinds  []kind.Kind
	Finder playbook.Finder
	Home   string
	Vault  *ansible.Vault
	Stop   <-chan struct{}
	// Pipes lets the several sessions of one call read an inventory or variables that come from a pipe.
	Pipes hcltext.Pipes
}

// Loader loads one session's program. The errors that it returns have had their secrets removed, and the diagnostics
// have not.
type Loader struct {
	Config
	// Setup has the secrets that Stored leaves out.
	Setup    state.Setup
	Lost     []string // the hosts that expressions see as lost
	Program  *task.Program
	Secrets  *secret.Set
	Reporter problem.Reporter

	quotable      []hcltext.File // beside the playbook's, the files whose lines errors may quote
	inventoryFile string         // absolute, if this loader has read one
}

// New returns a loader with an empty setup.
func New(config Config) (*Loader, error) {
	catalog, err := task.NewCatalog(config.Kinds)
	if err != nil {
		return nil, err
	}
	l := &Loader{Config: config, Secrets: new(secret.Set)}
	files := &playbook.Attachments{Finder: config.Finder, Home: config.Home, Fingerprint: digest.Fingerprint}
	l.Program = &task.Program{
		Catalog: catalog,
		Secrets: l.Secrets,
		Inputs:  playbook.Inputs{Stop: config.Stop, Files: files},
	}
	l.Reporter = problem.Reporter{Secrets: l.Secrets, Block: l.Program.Block, File: l.file}
	return l, nil
}

// file returns one of the playbook's files, or another that may be quoted. It is empty if there is none.
func (l *Loader) file(name string) hcltext.File {
	for _, file := range slices.Concat(l.quotable, l.playbookFiles()) {
		if file.Name == name {
			return file
		}
	}
	return hcltext.File{}
}

func (l *Loader) playbookFiles() []hcltext.File {
	var files []hcltext.File
	for _, key := range slices.Sorted(maps.Keys(l.Setup.Sources)) {
		files = append(files, l.Setup.Sources[key].Files...)
	}
	return files
}

// WorkDir is where commands on the controller run: that of the setup or, if that is gone, the current one.
func (l *Loader) WorkDir() string {
	if _, err := os.Stat(l.Setup.Dir); err != nil {
		return ""
	}
	return l.Setup.Dir
}

// Find starts the setup of a new run with a playbook's source.
func (l *Loader) Find(name string) error {
	source, err := l.Finder.Find(name)
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	l.Setup = state.Setup{Sources: playbook.Sources{"": source}, Dir: dir, Format: state.Format}
	return err
}

// Parse loads the playbook of the setup. The program has none if that cannot be read at all.
func (l *Loader) Parse() hcl.Diagnostics {
	loaded, diags := playbook.Load(l.Setup.Sources, l.Finder, l.Program.Language)
	diags = l.explain(diags)
	l.Program.SetPlaybook(loaded)
	l.Program.Inputs.WorkDir, _ = filepath.Abs(l.WorkDir()) // without one, only absolute paths work
	l.Program.Format1 = l.Setup.IsFormat1()
	l.Program.Inputs.Strict = !l.Setup.IsFormat1()
	if l.Setup.IsFormat1() {
		return diags
	}
	if loaded != nil {
		diags = append(diags, loaded.ImplySensitive(secret.IsName)...)
	}
	return append(diags, l.Setup.Sources.Verbatim()...)
}

// Compile loads the playbook and its variables, and finds every mistake that needs no host.
// Unless they mayChange, the given variables must agree with those of the setup.
func (l *Loader) Compile(given Variables, mayChange bool) hcl.Diagnostics {
	diags := l.Parse()
	if l.Program.Playbook == nil {
		return diags
	}
	diags = append(diags, l.assign(given, mayChange)...)
	if l.Setup.Inventory == nil {
		return diags
	}
	if unusable := l.bindInventory(); unusable.HasErrors() {
		return append(diags, unusable...)
	}
	l.Program.Inputs.Files.Restore(l.Setup.Files)
	l.notePublic()
	if !diags.HasErrors() {
		diags = append(diags, l.repeatModules()...)
	}
	if l.Program.Playbook == nil {
		return diags
	}
	return withNew(diags, l.explain(l.Program.Validate(l.Program.Inputs, l.Secrets.Learn)))
}

// explain adds advice for those who are used to another tool.
func (l *Loader) explain(diags hcl.Diagnostics) hcl.Diagnostics {
	return habits.Explain(diags, l.playbookFiles(), l.Program.Language)
}

// repeatModules loads the playbook again until each module with for_each stands in it once for each key.
func (l *Loader) repeatModules() hcl.Diagnostics {
	for {
		sources, diags := l.Program.FindKeys(l.Program.Inputs, l.Secrets.Learn)
		if sources == nil {
			return diags
		}
		l.Setup.Sources = sources
		if diags := l.Parse(); diags.HasErrors() {
			return diags
		}
	}
}

// notePublic gathers the text that the journal holds anyway.
func (l *Loader) notePublic() {
	stored, _ := json.Marshal(struct { // all of it is stored as JSON
		Hosts     inventory.Inventory
		Variables map[string]json.RawMessage
	}{l.Setup.Inventory, l.Setup.Variables})
	public := []string{string(stored)}
	for _, file := range l.playbookFiles() {
		public = append(public, file.Text)
	}
	// A run of format 1 has stored such a variable, and must not have to be given it again. It is only hidden.
	for name, value := range l.Program.Inputs.Variables {
		if l.Setup.IsFormat1() && secret.IsName(name) && l.Program.Root.Variables[name].Undeclared() {
			l.Secrets.Learn(value.Mark(playbook.Private))
		}
	}
	l.Secrets.SetPublic(strings.Join(public, "\n"))
}

// withNew adds the problems that are not at a place which has one already.
func withNew(known, found hcl.Diagnostics) hcl.Diagnostics {
	isKnown := func(diag *hcl.Diagnostic) bool {
		return diag.Subject != nil && slices.ContainsFunc(known, func(old *hcl.Diagnostic) bool {
			aboutBlock := old.Summary == "Missing argument" || old.Summary == "Missing or conflicting arguments"
			return old.Subject != nil && old.Subject.Overlaps(*diag.Subject) && !aboutBlock
		})
	}
	return append(known, slices.DeleteFunc(found, isKnown)...)
}
