package inventory

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// Form is the way in which an inventory is written.
type Form string

// The forms.
const (
	Native        Form = "native"
	AnsibleINI    Form = "ansible-ini"
	AnsibleYAML   Form = "ansible-yaml"
	AnsibleJSON   Form = "ansible-json"
	AnsibleFolder Form = "ansible-folder"
	RKE           Form = "rke"
	HostList      Form = "host-list"
)

// The forms of Ansible's files that are read as one of the others.
const (
	vaulted Form = "vaulted"
	script  Form = "script"
	plugin  Form = "plugin" // needs one of Ansible's inventory plugins
)

// Reading is what came of reading an inventory. Hosts is nil if there were errors.
type Reading struct {
	Form     Form
	Hosts    Inventory
	Path     string         // absolute; empty for a list of hosts
	Quotable []hcltext.File // whose lines an error may show
	Secrets  []string
}

// Reader reads inventories.
type Reader struct {
	ansible.Surroundings               // an empty Dir is the current one
	Pipes                hcltext.Pipes // may be nil
	Verbatim             bool          // text whose bytes would be changed is refused, or listed in [Host.Changed]
	// Guess finds secrets in Ansible's variables by their looks. It may be nil.
	Guess ansible.Guess
	// Wanted says which variables a playbook uses, so that a vault password is asked for only for those. It may be nil.
	Wanted func(name string) bool
}

// Read reads a file in any form, a folder of Ansible's files, or a list of hosts.
func (r Reader) Read(source string) (Reading, hcl.Diagnostics) {
	reading, diags := r.read(source)
	if !diags.HasErrors() && len(reading.Hosts) == 0 {
		diags = hcltext.Error(hcl.Range{Filename: source}, "Empty inventory", `It names no host. `+
			`In the native form, add a block for each machine, such as host "cp1" { address = "203.0.113.11" }.`)
	}
	if !diags.HasErrors() && len(reading.Hosts) > ansible.MaxHosts {
		diags = ansible.TooManyHosts(hcl.Range{Filename: source})
	}
	if diags.HasErrors() {
		reading.Hosts = nil
	}
	return reading, diags
}

func (r Reader) read(source string) (reading Reading, diags hcl.Diagnostics) {
	path, err := filepath.Abs(source)
	if err != nil {
		return reading, unreadable(err)
	}
	switch info, err := os.Stat(source); {
	case r.Pipes[path] != nil:
	case err != nil && isList(source):
		return readList(source)
	case errors.Is(err, fs.ErrNotExist) && filepath.Base(source) == source:
		return reading, unreadable(fmt.Errorf("%w. If that is a host, put a comma after it", err))
	case err != nil:
		return reading, unreadable(err)
	case info.IsDir():
		reading, diags = r.readFolder(source)
		reading.Path = path
		return reading, diags
	}
	content, err := r.Pipes.ReadFile(source)
	if err != nil {
		return reading, unreadable(err)
	}
	file := hcltext.NewFile(source, content)
	reading, diags = r.parse(file, filepath.Dir(path))
	reading.Path = path
	if diags.HasErrors() {
		diags[0].Detail += noBreakSpace(file)
	}
	return reading, diags
}

// noBreakSpace names a likely cause that cannot be seen, and that may show only lines later.
func noBreakSpace(file hcltext.File) string {
	before, _, found := strings.Cut(file.Text, "\u00a0")
	if !found {
		return ""
	}
	return fmt.Sprintf(" Line %d of %s has a no-break space, as text from a web page may. Type a plain one there.",
		1+strings.Count(before, "\n"), file.Name)
}

func unreadable(err error) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: fmt.Sprintf("cannot read the inventory: %v", err)}}
}

// parse reads a file that is in dir.
func (r Reader) parse(file hcltext.File, dir string) (Reading, hcl.Diagnostics) {
	one, diags := recognise(file)
	switch {
	case diags != nil:
		return Reading{}, diags
	case one.form == Native:
		return parseNative(file, paths{dir, r.Home}, r)
	case one.form == RKE:
		return parseRKE(one.root, paths{dir, r.Home})
	}
	return r.readAnsibleFile(one)
}

var (
	// firstLine is the first that is neither blank nor a comment in INI or YAML.
	firstLine = regexp.MustCompile(`(?m)^[ \t]*[^\s#;].*`)
	hclStart  = regexp.MustCompile(`^(//|/\*|[\w-]+(\s+[\w-]+)*(\s*"[^"]*")*\s*\{)`)
	hclHost   = regexp.MustCompile(`(?m)^[ \t]*host[ \t]+"[^"=\n]*"`)
	yamlStart = regexp.MustCompile(`^(---|%YAML|- |\{|("[^"]*"|'[^']*'|[^\s=:\[]+)\s*:(\s|$))`)
)

// source is a file whose form is known.
type source struct {
	hcltext.File
	form Form
	root *document.Node // if it is written in YAML or JSON
}

func recognise(file hcltext.File) (source, hcl.Diagnostics) {
	form, root, diags := formOf(file)
	return source{file, form, root}, diags
}

func isProgram(file hcltext.File) bool {
	return strings.HasPrefix(file.Text, "#!/") || strings.HasPrefix(file.Text, "#! /") ||
		strings.HasPrefix(file.Text, "\x7fELF")
}

func startsAsYAML(file hcltext.File) bool {
	return !isProgram(file) && yamlStart.MatchString(strings.TrimSpace(firstLine.FindString(file.Text)))
}

func formOf(file hcltext.File) (Form, *document.Node, hcl.Diagnostics) {
	switch line := strings.TrimSpace(firstLine.FindString(file.Text)); {
	case isProgram(file):
		return script, nil, nil
	case ansible.IsVaulted(file):
		return vaulted, nil, nil
	case file.Binary() != nil:
		return "", nil, file.Binary()
	case hclStart.MatchString(line):
		return Native, nil, nil
	case startsAsYAML(file):
		return recogniseDocument(file)
	case hclHost.MatchString(file.Text):
		return Native, nil, nil
	case filepath.Ext(file.Name) == ".toml":
		return plugin, nil, nil
	}
	return AnsibleINI, nil, nil
}

func recogniseDocument(file hcltext.File) (Form, *document.Node, hcl.Diagnostics) {
	root, diags := document.Parse(file)
	switch {
	case diags != nil:
		return "", nil, diags
	case root.IsNull():
		return AnsibleYAML, document.Null(hcl.Range{}), nil
	case root.Get("plugin").IsScalar():
		return plugin, root, nil
	case ansible.IsListing(root):
		return AnsibleJSON, root, nil
	case root.Get("terraform_version") != nil || slices.ContainsFunc(root.Entries, func(e document.Entry) bool {
		return e.Get("value") != nil && e.Get("sensitive") != nil
	}):
		return "", nil, hcltext.Error(root.At, "Terraform's output is not an inventory",
			`Only you know which outputs are hosts. Save terraform output -json as out.json, and give -i a file such `+
				`as: host "nodes" { for_each = jsondecode(file("out.json")).NAME.value ... }. See docs/inventory.md.`)
	case root.Get("nodes").IsList():
		return RKE, root, nil
	}
	return AnsibleYAML, root, nil
}
