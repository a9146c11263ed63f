package inventory

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

func (r Reader) openProject() (*ansible.Project, hcl.Diagnostics) {
	around := r.Surroundings
	if around.Dir == "" {
		dir, err := os.Getwd()
		if err != nil {
			return nil, unreadable(err)
		}
		around.Dir = dir
	}
	return ansible.Open(around)
}

func (r Reader) readAnsibleFile(one source) (Reading, hcl.Diagnostics) {
	project, diags := r.openProject()
	if diags == nil && one.form == vaulted {
		one.File, diags = project.Decrypt(one.File)
		if diags == nil {
			one, diags = recognise(one.File)
		}
	}
	if diags != nil {
		return Reading{}, diags
	}
	form, dir := one.form, filepath.Dir(one.Name)
	switch form {
	case AnsibleJSON: // it has the folders' variables already, and its own folder means nothing
		dir = ""
	case script, plugin:
		form = AnsibleJSON
	}
	return r.fromAnsible(project, []source{one}, form, dir)
}

func (r Reader) readFolder(dir string) (Reading, hcl.Diagnostics) {
	project, diags := r.openProject()
	if diags != nil {
		return Reading{}, diags
	}
	sources, diags := sourcesIn(project, dir)
	if diags != nil {
		return Reading{}, diags
	}
	return r.fromAnsible(project, sources, AnsibleFolder, dir)
}

// sourcesIn returns the files of a directory that Ansible takes hosts from.
func sourcesIn(project *ansible.Project, dir string) ([]source, hcl.Diagnostics) {
	listed, diags := project.List(dir)
	if diags != nil {
		return nil, diags
	}
	// Ansible ignored *.ini until 2.18, and reads it since. Where there is nothing else, only the second can be meant.
	isINI := func(path string) bool { return filepath.Ext(path) == ".ini" }
	iniInDoubt := listed.INIByDefault && slices.ContainsFunc(listed.Files, func(path string) bool {
		return !isINI(path)
	})
	var sources []source
	for _, path := range listed.Files {
		one, diags := sourceAt(project, dir, path)
		switch {
		case isINI(path) && iniInDoubt:
			if diags == nil && one != nil && add(project.New(), *one) == nil {
				return nil, hcltext.Error(hcl.Range{Filename: path}, "Ambiguous inventory file",
					"In a directory, Ansible up to 2.18 ignores a file named *.ini, and later versions read it. "+
						"To have it read, drop .ini from "+
						"its name. Or say which files are ignored, with inventory_ignore_extensions in ansible.cfg.")
			}
		case diags != nil:
			return nil, diags
		case one == nil:
			listed.Ignored = append(listed.Ignored, path)
		default:
			sources = append(sources, *one)
		}
	}
	if len(sources) == 0 && len(listed.Ignored) > 0 {
		return nil, hcltext.Error(hcl.Range{Filename: dir}, "Empty inventory", fmt.Sprintf(
			"With this configuration, Ansible reads no file here. It ignores %s. Give -i the file itself.",
			strings.Join(listed.Ignored, ", ")))
	}
	return sources, nil
}

// sourceAt returns nil for a file that none of Ansible's plugins would take.
func sourceAt(project *ansible.Project, dir, path string) (*source, hcl.Diagnostics) {
	content, err := hcltext.ReadFile(path)
	if err != nil {
		return nil, unreadable(err)
	}
	file, diags := project.Decrypt(hcltext.NewFile(path, content))
	if diags != nil {
		return nil, diags
	}
	if startsAsYAML(file) && !project.ReadsAsYAML(path) { // such as hosts.yml.old
		return nil, nil
	}
	one, diags := recognise(file)
	at := hcl.Range{Filename: path}
	needs := map[Form]string{AnsibleINI: "ini", AnsibleYAML: "yaml", script: "script"}[one.form]
	switch {
	case diags != nil:
		return nil, diags
	case needs != "" && !project.Enables(needs):
		return nil, nil
	case one.form == AnsibleJSON:
		return nil, hcltext.Error(at, "Not an Ansible inventory",
			"This is what ansible-inventory --list prints, which Ansible does not read in a directory. "+
				"Give -i this file itself, or move it out.")
	case one.form == AnsibleINI && looksLikeCredential(strings.TrimPrefix(path, filepath.Clean(dir)), file.Text):
		return nil, hcltext.Error(at, "Credential in the inventory directory",
			"This file seems to hold a password or a key, which would become a host's name. "+
				"If the project's ansible.cfg ignores it, run from "+
				"that file's directory or name it in ANSIBLE_CONFIG. "+
				"If it does list hosts, put [ungrouped] above them.")
	}
	return &one, nil
}

var (
	credentialPath = regexp.MustCompile(`(?i)cred|secret|passw|token|(\b|_)(pass|pwd?|keys?)(\b|_)`)
	generatedWord  = regexp.MustCompile(`^[\w+/]{20,}=*$`)
	iniSection     = regexp.MustCompile(`(?m)^\s*\[.*\]\s*(#.*)?$`)
	connectionVar  = regexp.MustCompile(`\sansible_\w+=`)
)

// looksLikeCredential judges a file that has nothing to show that it is an inventory, by its path and its content.
func looksLikeCredential(path, text string) bool {
	if !firstLine.MatchString(text) || iniSection.MatchString(text) || connectionVar.MatchString(text) {
		return false
	}
	return credentialPath.MatchString(path) || generatedWord.MatchString(strings.TrimSpace(text))
}

// gather reads the sources in order.
func gather(project *ansible.Project, sources []source) (*ansible.Inventory, hcl.Diagnostics) {
	gathered := project.New()
	var files []hcltext.File
	var firstPlugin hcl.Range
	for _, one := range sources {
		project.Note(one.File)
		files = append(files, one.File)
		if one.form != plugin {
			continue
		}
		at := document.Line(one.Name, 1)
		if name := one.root.Get("plugin"); name != nil {
			at = name.At
		}
		firstPlugin = cmp.Or(firstPlugin, at)
		if flag := one.root.Get("use_vars_plugins"); flag.IsScalar() && !flag.Value.RawEquals(cty.False) {
			return nil, hcltext.Error(flag.At, "Dynamic inventory",
				"With use_vars_plugins, the plugin could copy a vaulted value to where migrate cannot tell "+
					"it for one. "+ansible.Delegate+".")
		}
	}
	if firstPlugin.Filename != "" {
		return gathered, gathered.ReadWithAnsible(files, firstPlugin)
	}
	for _, one := range sources {
		if diags := add(gathered, one); diags != nil {
			return nil, diags
		}
	}
	return gathered, nil
}

func add(to *ansible.Inventory, one source) hcl.Diagnostics {
	switch one.form {
	case AnsibleINI:
		return to.ReadINI(one.File)
	case AnsibleYAML:
		return to.ReadYAML(one.root)
	case AnsibleJSON:
		return to.ReadListing(one.root)
	case script:
		return to.ReadScript(one.Name)
	}
	return hcltext.Error(hcl.Range{Filename: one.Name}, "Not an Ansible inventory",
		"Only Ansible's inventories are read as a directory, or from a vault. Give -i this file itself.")
}
