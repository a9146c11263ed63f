package inventory

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

type rkeParser struct {
	paths
	cluster *document.Node
	diags   hcl.Diagnostics
}

// parseRKE reads the nodes of RKE's cluster.yml.
func parseRKE(cluster *document.Node, at paths) (Reading, hcl.Diagnostics) {
	p := &rkeParser{paths: at, cluster: cluster}
	var jump *sshconn.Config
	if bastion := cluster.Get("bastion_host"); p.text(bastion, "address") != "" {
		jump = new(p.login(bastion))
	}
	reading, taken := Reading{Form: RKE}, map[string]bool{}
	for _, node := range cluster.Get("nodes").Items {
		host := Host{SSH: p.login(node), Groups: p.groups(node)}
		// RKE gets its power from Docker's socket. A playbook needs root for the same files.
		host.SSH.Jump = jump
		host.SSH.Sudo = host.SSH.User != "root"
		host.Address = host.SSH.Address
		host.Name = strings.ToLower(cmp.Or(p.text(node, "hostname_override"), host.Address))
		// RKE falls back on the public address, which is no private_ip.
		host.Vars.Value = cty.EmptyObjectVal
		if p.text(node, "internal_address") != "" {
			host.Vars.Value = cty.ObjectVal(map[string]cty.Value{
				"private_ip": cty.StringVal(p.text(node, "internal_address")),
			})
		}
		switch {
		case p.diags != nil:
			return reading, p.diags
		case taken[host.Name]:
			p.fail(node, "Duplicate name",
				fmt.Sprintf("There is already a node named %q. Give each its own hostname_override.", host.Name))
		default:
			p.diags = checkName(host.Name, node.At)
		}
		reading.Hosts = append(reading.Hosts, host)
		taken[host.Name] = true
	}
	return reading, p.diags
}

func (p *rkeParser) fail(node *document.Node, summary, detail string) {
	p.diags = append(p.diags, hcltext.Error(node.At, summary, detail)...)
}

// text returns "" for a key that is absent.
func (p *rkeParser) text(node *document.Node, key string) string {
	switch value := node.Get(key); {
	case value.IsNull():
	case !value.IsScalar() || strings.Contains(value.Text, "{{") || strings.Contains(value.Text, "${"):
		p.fail(value, "Invalid value", fmt.Sprintf("%s must be plain text. If this file is a template, "+
			"give -i the cluster.yml that was made from it.", key))
	default:
		return value.Text
	}
	return ""
}

func (p *rkeParser) login(node *document.Node) sshconn.Config {
	config := sshconn.Config{User: p.text(node, "user")}
	var ok bool
	config.Address, ok = bareAddress(p.text(node, "address"))
	if !ok && p.diags == nil {
		p.fail(cmp.Or(node.Get("address"), node), "Invalid address",
			"Give each node an address, with only a name or an IP address in it.")
	}
	if port := p.text(node, "port"); port != "" {
		var diags hcl.Diagnostics
		config.Port, diags = parsePort(port, node.Get("port").At)
		p.diags = append(p.diags, diags...)
	}
	if agent := p.cluster.Get("ssh_agent_auth"); agent != nil && agent.Value.RawEquals(cty.True) {
		return config
	}
	for _, key := range []string{"ssh_key", "ssh_cert"} {
		if p.text(node, key) != "" {
			p.fail(node.Get(key), "Key in the inventory", fmt.Sprintf("A run stores its inventory, and never a key. "+
				"Put %s in a file and name that with %[1]s_path, or set ssh_agent_auth: true.", key))
		}
	}
	config.IdentityFile = p.absolute(cmp.Or(p.text(node, "ssh_key_path"), p.text(p.cluster, "ssh_key_path")))
	if certificate := cmp.Or(p.text(node, "ssh_cert_path"), p.text(p.cluster, "ssh_cert_path")); certificate != "" {
		config.Args = []string{"-o", `CertificateFile="` + p.absolute(certificate) + `"`}
	}
	return config
}

func (p *rkeParser) groups(node *document.Node) (groups []string) {
	roles := node.Get("role")
	if !roles.IsList() {
		p.fail(cmp.Or(roles, node), "Invalid role",
			"Give each node a list of roles, such as role: [controlplane, etcd, worker].")
		return nil
	}
	for _, role := range roles.Items {
		group, known := map[string]string{"etcd": "etcd", "controlplane": "control_plane", "worker": "nodes"}[role.Text]
		if !known {
			p.fail(role, "Invalid role", fmt.Sprintf("RKE has no role %q.%s", role.Text,
				hcltext.Suggest(role.Text, []string{"controlplane", "etcd", "worker"})))
		}
		groups = append(groups, group)
	}
	return groups
}
