package ansible

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
)

// ReadScript adds what an inventory script prints.
func (inv *Inventory) ReadScript(path string) hcl.Diagnostics {
	if !isExecutable(path) {
		return hcltext.Error(document.Line(path, 1), "Inventory script is not executable",
			"This file is a program. If it lists hosts, run chmod +x on it. Otherwise keep it out of the inventory.")
	}
	root, diags := inv.runScript(path, "--list")
	if diags != nil {
		return diags
	}
	if !root.IsMap() {
		return scriptFailed(path, "--list", errNoObject)
	}
	var hosts []*document.Node
	for _, entry := range root.Entries {
		list := listedHosts(entry.Node)
		if entry.Key != meta && entry.IsMap() && list == nil && entry.Get("vars") == nil &&
			entry.Get("children") == nil {
			return hcltext.Error(hcl.Range{Filename: path}, "Invalid group", fmt.Sprintf(
				`The script gives %q no hosts, children or vars, so Ansible would take it for a host. `+
					`Give it "hosts": [].`, entry.Key))
		}
		named, _ := names(list) // ReadListing refuses a bad list
		hosts = append(hosts, named...)
	}
	if diags := inv.ReadListing(root); diags != nil || root.Get(meta).Get("hostvars") != nil {
		return diags
	}
	asked := map[string]bool{}
	for _, host := range hosts {
		if asked[host.Text] {
			continue
		}
		asked[host.Text] = true
		printed, diags := inv.runScript(path, "--host", host.Text)
		if diags == nil {
			diags = inv.setHostVars(host.Text, printed)
		}
		if diags != nil {
			return diags
		}
	}
	return nil
}

var errNoObject = errors.New("it printed no JSON object")

// runScript returns nil if the script prints nothing.
func (inv *Inventory) runScript(path string, args ...string) (*document.Node, hcl.Diagnostics) {
	program, err := filepath.Abs(path)
	if err != nil {
		return nil, scriptFailed(path, args[0], err)
	}
	printed, err := inv.project.output(nil, program, args...)
	if err != nil {
		return nil, scriptFailed(path, args[0], err)
	}
	root, diags := inv.project.parse(hcltext.NewFile(path, printed))
	if diags != nil || (root != nil && !root.IsMap()) {
		return nil, scriptFailed(path, args[0], errNoObject)
	}
	return root, nil
}

func scriptFailed(path, flag string, err error) hcl.Diagnostics {
	return hcltext.Error(hcl.Range{Filename: path}, "Inventory script failed", fmt.Sprintf(
		"It was run with %s, and failed: %v. Its output may hold secrets, so run it yourself to see why.", flag, err))
}

// ReadWithAnsible has ansible-inventory read files of which one, at plugin, needs an inventory plugin. It gets them
// all, because a plugin may build on the hosts of the others. It does not get group_vars and host_vars, because its
// output would not say which of their values came out of a vault.
func (inv *Inventory) ReadWithAnsible(files []hcltext.File, plugin hcl.Range) hcl.Diagnostics {
	const summary = "Dynamic inventory"
	p := inv.project
	program, err := exec.LookPath("ansible-inventory")
	if err != nil {
		return hcltext.Error(plugin, summary,
			"This file needs one of Ansible's inventory plugins, and ansible-inventory is not on the PATH. "+
				"Install Ansible, or give -i what ansible-inventory --list prints on a machine that has it.")
	}
	args := []string{"--list", "--export"}
	for _, file := range files {
		path, err := filepath.Abs(file.Name)
		if err != nil {
			return unreadable(file.Name, err)
		}
		args = append(args, "-i", path)
		p.decrypted[plugin.Filename] = p.decrypted[plugin.Filename] || p.decrypted[file.Name]
		for _, text := range inlineVault.FindAllString(file.Text, -1) {
			// only to learn its password, which Ansible may not need
			_, _ = p.decrypt(text, file.Name == plugin.Filename)
		}
	}
	pipes, err := p.Vault.passwordPipes()
	for i, pipe := range pipes {
		defer func() { _ = pipe.Close() }() // it is only read
		args = append(args, "--vault-password-file", fmt.Sprintf("/dev/fd/%d", 3+i))
	}
	var printed []byte
	if err == nil {
		printed, err = p.output(func(cmd *exec.Cmd) {
			cmd.ExtraFiles = pipes
			cmd.Env = append(cmd.Env, "ANSIBLE_VARS_ENABLED=", "ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true",
				"ANSIBLE_ASK_VAULT_PASS=false", "ANSIBLE_VERBOSITY=0")
		}, program, args...)
	}
	root, diags := p.parse(hcltext.NewFile(plugin.Filename, printed))
	if err == nil && (diags != nil || !IsListing(root)) {
		err = errNoObject
	}
	if err != nil {
		return hcltext.Error(plugin, summary, fmt.Sprintf(
			"ansible-inventory failed: %v. Its output may hold secrets, so run it yourself with this -i and --list "+
				"to see why.", err))
	}
	return inv.ReadListing(root)
}

var inlineVault = regexp.MustCompile(`\$ANSIBLE_VAULT;.*(?m:\n[ \t]*[0-9a-f]+[ \t]*$)+`)

// passwordPipes returns a pipe for each password that has opened something. That keeps them off the disk and out of
// the process list.
func (v *Vault) passwordPipes() (pipes []*os.File, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, password := range v.proven {
		read, write, err := os.Pipe()
		if err != nil {
			return pipes, err
		}
		go func() { // if this fails, so does ansible-inventory
			_, _ = write.WriteString(password)
			_ = write.Close()
		}()
		pipes = append(pipes, read)
	}
	return pipes, nil
}
