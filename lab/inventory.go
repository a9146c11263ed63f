package lab

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"
)

const (
	keyFile        = "id_ed25519"
	knownHostsFile = "known_hosts"
)

// Inventory is the path that WriteInventory writes.
func (l *Lab) Inventory() string { return filepath.Join(l.Dir, "inventory.hcl") }

// WriteInventory writes the inventory, with the key and known_hosts beside it.
// Call it again after changing the Login, or a host's Groups or Vars.
func (l *Lab) WriteInventory() error {
	file := hclwrite.NewFile()
	ssh := file.Body().AppendNewBlock("ssh", nil).Body()
	ssh.SetAttributeValue("user", cty.StringVal(l.Login.User))
	ssh.SetAttributeValue("identity_file", cty.StringVal(keyFile))
	ssh.SetAttributeValue("known_hosts_file", cty.StringVal(knownHostsFile))
	ssh.SetAttributeValue("sudo", cty.BoolVal(l.Login.Sudo))
	// The user's own settings for every host, such as a jump host, would not lead to the lab.
	ssh.SetAttributeValue("args", cty.TupleVal([]cty.Value{cty.StringVal("-F"), cty.StringVal("/dev/null")}))

	var knownHosts strings.Builder
	for _, h := range l.Hosts {
		file.Body().AppendNewline()
		file.Body().AppendBlock(h.block())
		knownHosts.WriteString(strings.TrimSpace(h.KnownHostsLine) + "\n")
	}
	return errors.Join(
		os.WriteFile(l.Inventory(), file.Bytes(), 0o644),
		os.WriteFile(filepath.Join(l.Dir, keyFile), l.Login.Key, 0o600),
		os.WriteFile(filepath.Join(l.Dir, knownHostsFile), []byte(knownHosts.String()), 0o644),
	)
}

func (h *Host) block() *hclwrite.Block {
	var groups []cty.Value
	for _, group := range h.Groups {
		groups = append(groups, cty.StringVal(group))
	}

	block := hclwrite.NewBlock("host", []string{h.Name})
	body := block.Body()
	body.SetAttributeValue("address", cty.StringVal(h.SSH.Addr().String()))
	body.SetAttributeValue("port", cty.NumberUIntVal(uint64(h.SSH.Port())))
	body.SetAttributeValue("groups", cty.TupleVal(groups))
	if len(h.Vars) > 0 {
		body.SetAttributeValue("vars", cty.ObjectVal(h.Vars))
	}
	return block
}
