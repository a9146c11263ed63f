package ansible

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Surroundings is what Ansible would find around it, if it were started in Dir.
type Surroundings struct {
	Dir         string   // absolute
	Home        string   // what ~ stands for
	Environment []string // as os.Environ gives it
	Vault       *Vault
	Stop        <-chan struct{} // once closed, ends a long evaluation, or a program that is being waited for
}

// Project is the configuration under which inventories are read.
type Project struct {
	Surroundings
	config    config
	decrypted map[string]bool            // the files that were vaulted as a whole
	changes   map[string]verbatim.Ledger // by file
}

// Option is the spellings of one of Ansible's options. A variable wins over the environment, and that over
// ansible.cfg. Within each, the first wins.
type Option struct {
	Vars []string
	Env  []string
	Keys []string // each SECTION.KEY
}

// Spelled returns the option with these spellings, which have spaces between them.
func Spelled(vars, env, keys string) Option {
	return Option{strings.Fields(vars), strings.Fields(env), strings.Fields(keys)}
}

// Or returns o with the spellings of other, which count less.
func (o Option) Or(other Option) Option {
	return Option{slices.Concat(o.Vars, other.Vars), slices.Concat(o.Env, other.Env), slices.Concat(o.Keys, other.Keys)}
}

// Setting is the value of an option. It is zero if the option is not set.
type Setting struct {
	Name string // as it was spelled
	Text string
	At   hcl.Range
	Dir  string // where a relative path starts; empty for a variable
}

// IsSet reports whether the option has a value, if only an empty one.
func (s Setting) IsSet() bool { return s.Name != "" }

// Bool reads a switch. ok is false for a word that is neither true nor false.
func (s Setting) Bool() (value, ok bool) {
	word := strings.ToLower(strings.TrimSpace(s.Text))
	value = slices.Contains([]string{"y", "yes", "on", "1", "true", "t"}, word)
	return value, value || slices.Contains([]string{"n", "no", "off", "0", "false", "f"}, word)
}

// Open finds and reads ansible.cfg.
func Open(around Surroundings) (*Project, hcl.Diagnostics) {
	p := &Project{Surroundings: around, decrypted: map[string]bool{}, changes: map[string]verbatim.Ledger{}}
	if p.Vault == nil {
		p.Vault = &Vault{}
	}
	return p, p.readConfig()
}

// Note remembers the characters of a file that its values cannot hold byte for byte.
func (p *Project) Note(file hcltext.File) {
	changes := verbatim.In(file.Text)
	if json.Valid([]byte(file.Text)) {
		changes = verbatim.InJSON([]byte(file.Text))
	}
	if p.changes[file.Name] == nil {
		p.changes[file.Name] = verbatim.Ledger{}
	}
	p.changes[file.Name].Note(file.Name, changes)
}

// parse reads variables that are in YAML or JSON.
func (p *Project) parse(file hcltext.File) (*document.Node, hcl.Diagnostics) {
	p.Note(file)
	return document.Parse(file)
}

func (p *Project) getenv(name string) (string, bool) {
	for _, entry := range slices.Backward(p.Environment) {
		if value, found := strings.CutPrefix(entry, name+"="); found {
			return value, true
		}
	}
	return "", false
}

// Setting looks an option up in the environment and in ansible.cfg.
func (p *Project) Setting(o Option) Setting {
	s := p.verbatim(o)
	s.Text = unquote(s.Text)
	return s
}

func (p *Project) verbatim(o Option) Setting {
	for _, name := range o.Env {
		if text, set := p.getenv(name); set {
			return Setting{Name: name, Text: text, At: hcl.Range{Filename: "$" + name}, Dir: p.Dir}
		}
	}
	for _, key := range o.Keys {
		if s := p.config.get(key); s.IsSet() {
			return s
		}
	}
	return Setting{}
}

// list returns the items of an option that has commas between them, or the fallback if it is not set.
func (p *Project) list(o Option, fallback ...string) []string {
	s := p.verbatim(o)
	if !s.IsSet() {
		return fallback
	}
	items := strings.Split(s.Text, ",")
	for i, item := range items {
		items[i] = unquote(strings.TrimSpace(item))
	}
	return items
}

func unquote(text string) string {
	last := len(text) - 1
	if last > 0 && text[0] == text[last] && (text[0] == '"' || text[0] == '\'') && text[last-1] != '\\' {
		return text[1:last]
	}
	return text
}

var environmentVariable = regexp.MustCompile(`\$(\w+|\{[^}]*\})`)

// Path makes a setting's path absolute. As in Ansible, $NAME is filled in unless the setting is a variable.
func (p *Project) Path(s Setting) string {
	if s.Text == "" {
		return ""
	}
	if s.Dir == "" {
		return p.absolute(s.Text, p.Dir)
	}
	path := environmentVariable.ReplaceAllStringFunc(s.Text, func(reference string) string {
		if value, set := p.getenv(strings.Trim(reference, "${}")); set {
			return value
		}
		return reference
	})
	return p.absolute(strings.ReplaceAll(path, "{{CWD}}", p.Dir), s.Dir)
}

func (p *Project) absolute(path, dir string) string {
	path = p.expandUser(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

func (p *Project) expandUser(path string) string {
	first, _, _ := strings.Cut(path, "/")
	name, tilde := strings.CutPrefix(first, "~")
	if !tilde {
		return path
	}
	if name == "" {
		return p.Home + path[1:]
	}
	account, err := user.Lookup(name)
	if err != nil {
		return path
	}
	return account.HomeDir + path[len(first):]
}

// ShortName drops the collection from the name of a plugin that comes with Ansible.
func ShortName(plugin string) string {
	return strings.TrimPrefix(strings.TrimPrefix(plugin, "ansible.builtin."), "ansible.legacy.")
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

// output runs a program of the project, which prepare may adjust. The error holds nothing that the program
// printed, because that may be a secret.
func (p *Project) output(prepare func(*exec.Cmd), program string, args ...string) ([]byte, error) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	go func() {
		select {
		case <-p.Stop:
			cancel()
		case <-ctx.Done():
		}
	}()
	var printed cappedBuffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = p.Dir
	cmd.Env = slices.Clone(p.Environment)
	cmd.Stdout = &printed
	cmd.WaitDelay = time.Second // it may leave an agent running that holds its output open
	if prepare != nil {
		prepare(cmd)
	}
	err := cmd.Run()
	switch {
	case printed.err != nil:
		return nil, printed.err
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return printed.content, nil
	}
	return nil, err
}

type cappedBuffer struct {
	content []byte
	err     error
}

func (b *cappedBuffer) Write(more []byte) (int, error) {
	if len(b.content)+len(more) > hcltext.MaxFile {
		b.err = fmt.Errorf("it printed more than the limit of %d MiB", hcltext.MaxFile>>20)
		return 0, b.err
	}
	b.content = append(b.content, more...)
	return len(more), nil
}
