package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// Vault holds passwords in memory, so that however often an inventory is read, no pipe is read, no script run and no
// question asked twice.
type Vault struct {
	// IDs are as for Ansible's --vault-id: a file, a script or "prompt", perhaps after LABEL@.
	IDs []string
	// Ask returns "" to refuse. It is nil if there is no terminal.
	Ask func(question string) string

	mu      sync.Mutex
	fetched map[passwordSource]fetchedPassword
	typed   []string
	proven  []string          // those that have opened something
	asked   map[string]int    // by label
	opened  map[string][]byte // by encrypted text
}

type passwordSource struct {
	path  string // absolute, or prompt
	label string // for a script that serves several
}

type fetchedPassword struct {
	password string
	err      error
}

const (
	prompt       = "prompt"
	defaultLabel = "default"
	maxQuestions = 3
)

func (p *Project) vaultSources() (sources []passwordSource) {
	ids := slices.Concat(p.Vault.IDs,
		p.list(Spelled("", "ANSIBLE_VAULT_IDENTITY_LIST", "defaults.vault_identity_list")))
	for _, id := range ids {
		label, path, labelled := strings.Cut(id, "@")
		if !labelled {
			label, path = "", id
		}
		if path != prompt {
			path = p.Path(Setting{Text: path, Dir: p.Dir})
		}
		sources = append(sources, passwordSource{path, label})
	}
	file := p.Setting(Spelled("", "ANSIBLE_VAULT_PASSWORD_FILE", "defaults.vault_password_file"))
	label := p.Setting(Spelled("", "ANSIBLE_VAULT_IDENTITY", "defaults.vault_identity")).Text
	sources = append(sources, passwordSource{p.Path(file), cmp.Or(label, defaultLabel)})
	if ask, _ := p.Setting(Spelled("", "ANSIBLE_ASK_VAULT_PASS", "defaults.ask_vault_pass")).Bool(); ask {
		sources = append(sources, passwordSource{path: prompt})
	}
	return slices.DeleteFunc(sources, func(source passwordSource) bool { return source.path == "" })
}

// vaultPasswords yields those of files and scripts, then those that were typed, and then asks. It needs the Vault's
// lock.
func (p *Project) vaultPasswords(label string, ask bool) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		v := p.Vault
		for _, source := range p.vaultSources() {
			if source.path == prompt {
				ask = true
			} else if !yield(p.fetch(source)) {
				return
			}
		}
		for _, password := range v.typed {
			if !yield(password, nil) {
				return
			}
		}
		for ask && v.Ask != nil && v.asked[label] < maxQuestions {
			password := v.question(label)
			if password == "" || !yield(password, nil) {
				return
			}
		}
	}
}

func (v *Vault) question(label string) string {
	question := "Enter the vault password."
	if label != defaultLabel {
		question = fmt.Sprintf("Enter the vault password for %q.", label)
	}
	if v.asked == nil {
		v.asked = map[string]int{}
	}
	if v.asked[label] > 0 {
		question = "That was not accepted. " + question
	}
	v.asked[label]++
	password := strings.TrimSpace(v.Ask(question))
	if password == "" {
		v.asked[label] = maxQuestions
	} else {
		v.typed = append(v.typed, password)
	}
	return password
}

// Password returns the password that a setting's file holds, or that its script prints.
func (p *Project) Password(file Setting) (string, error) {
	p.Vault.mu.Lock()
	defer p.Vault.mu.Unlock()
	return p.fetch(passwordSource{path: p.Path(file)})
}

// fetch needs the Vault's lock.
func (p *Project) fetch(source passwordSource) (string, error) {
	v := p.Vault
	if v.fetched == nil {
		v.fetched = map[passwordSource]fetchedPassword{}
	}
	if _, known := v.fetched[source]; !known {
		password, err := p.readPassword(source)
		if err == nil && password == "" {
			err = errors.New("it is empty")
		}
		if err != nil {
			err = fmt.Errorf("%s gave no password: %w", source.path, err)
		}
		v.fetched[source] = fetchedPassword{password, err}
	}
	return v.fetched[source].password, v.fetched[source].err
}

func (p *Project) readPassword(source passwordSource) (string, error) {
	if !isExecutable(source.path) {
		content, err := hcltext.ReadFile(source.path)
		return strings.Trim(string(content), " \t\r\n\v\f"), err
	}
	var args []string
	if source.label != "" && strings.HasSuffix(strings.TrimSuffix(source.path, filepath.Ext(source.path)), "-client") {
		args = []string{"--vault-id", source.label}
	}
	printed, err := p.output(func(cmd *exec.Cmd) {
		if p.Vault.Ask != nil { // it may have a question of its own
			cmd.Stdin = os.Stdin
			cmd.Stderr = os.Stderr
		}
	}, source.path, args...)
	if err != nil {
		return "", fmt.Errorf("it is executable, and running it failed: %w", err)
	}
	return strings.Trim(string(printed), "\r\n"), nil
}
