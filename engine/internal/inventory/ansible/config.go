package ansible

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// config is ansible.cfg, by section and key.
type config map[string]map[string]Setting

// sharedSection gives its keys to every other section that the file has.
const sharedSection = "DEFAULT"

func (c config) get(path string) Setting {
	section, key, _ := strings.Cut(path, ".")
	if c[section] == nil || c[section][key].IsSet() {
		return c[section][key]
	}
	return c[sharedSection][key]
}

// readConfig reads the first that it can open of $ANSIBLE_CONFIG, ./ansible.cfg, ~/.ansible.cfg and the system's.
func (p *Project) readConfig() hcl.Diagnostics {
	const name = "ansible.cfg"
	named := p.Path(p.verbatim(Spelled("", "ANSIBLE_CONFIG", "")))
	if info, err := os.Stat(named); err == nil && info.IsDir() {
		named = filepath.Join(named, name)
	}
	local := filepath.Join(p.Dir, name)
	for _, path := range []string{named, local, p.expandUser("~/." + name), "/etc/ansible/" + name} {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		content, err := hcltext.Read(path, file)
		at := hcl.Range{Filename: path}
		switch {
		case path == local && path != named && anyoneCanWrite(p.Dir):
			return hcltext.Error(at, "Untrusted ansible.cfg",
				"Anyone can write to its directory, so Ansible ignores it. "+
					"To use it, run chmod o-w on the directory or name the file in ANSIBLE_CONFIG. "+
					"To do without it, run from elsewhere.")
		case err != nil:
			return hcltext.Error(at, "Cannot read ansible.cfg",
				fmt.Sprintf("%v. Fix that, or name another in ANSIBLE_CONFIG.", err))
		}
		var diags hcl.Diagnostics
		p.config, diags = parseConfig(hcltext.NewFile(path, content))
		return diags
	}
	return nil
}

func anyoneCanWrite(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o002 != 0
}

var (
	configComment = regexp.MustCompile(`^\s*#.*|(^|[\s\p{Z}]);.*`)
	configSection = regexp.MustCompile(`^\[(.+)\]`)
	configEntry   = regexp.MustCompile(`^([^=:]+)[=:](.*)`)
)

// parseConfig follows Python's configparser: only ; starts a comment within a line, a line that is indented further
// than its key continues the value, and nothing may be repeated.
func parseConfig(file hcltext.File) (config, hcl.Diagnostics) {
	if diags := file.Binary(); diags != nil {
		return nil, diags
	}
	parsed := config{}
	var section map[string]Setting
	key, keyIndent := "", 0
	for i, line := range strings.Split(file.Text, "\n") {
		at := document.Line(file.Name, i+1)
		invalid := func(detail string) hcl.Diagnostics { return hcltext.Error(at, "Invalid ansible.cfg", detail) }
		text := strings.TrimSpace(configComment.ReplaceAllString(line, ""))
		indent := len(line) - len(strings.TrimLeftFunc(line, unicode.IsSpace))
		header := configSection.FindStringSubmatch(text)
		entry := configEntry.FindStringSubmatch(text)
		switch {
		case text == "":
		case strings.ToValidUTF8(text, "") != text:
			return nil, hcltext.NotUTF8(at)
		case key != "" && indent > keyIndent:
			continued := section[key]
			continued.Text += "\n" + text
			section[key] = continued
		case header != nil && parsed[header[1]] != nil && header[1] != sharedSection:
			return nil, invalid(fmt.Sprintf("The section [%s] is there twice. Merge the two.", header[1]))
		case header != nil:
			if parsed[header[1]] == nil {
				parsed[header[1]] = map[string]Setting{}
			}
			section, key = parsed[header[1]], ""
		case section == nil:
			return nil, invalid("This line comes before any section. Put [defaults] above it.")
		case entry == nil:
			return nil, invalid("This line is not KEY = VALUE. Fix it, or put # before it.")
		default:
			key = strings.ToLower(strings.TrimSpace(entry[1]))
			keyIndent = indent
			if earlier := section[key]; earlier.IsSet() {
				return nil, invalid(fmt.Sprintf("Line %d has set this key already. Remove one of the two.",
					earlier.At.Start.Line))
			}
			section[key] = Setting{Name: key, Text: strings.TrimSpace(entry[2]), At: at, Dir: filepath.Dir(file.Name)}
		}
	}
	return parsed, nil
}
