package inventory

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// isList tells hosts from the name of a file that is not there.
func isList(source string) bool {
	return strings.ContainsAny(source, ",@") && !strings.Contains(source, "/")
}

// readList reads hosts with commas between them, each as [USER@]HOST[:PORT].
func readList(list string) (Reading, hcl.Diagnostics) {
	var hosts Inventory
	sharing := map[string]int{}
	for i, item := range strings.Split(list, ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		configs, err := listItem(item, ansible.MaxHosts-len(hosts))
		if err != nil {
			return Reading{}, invalidList(fmt.Sprintf("Item %d cannot be read: %v.", i+1, err))
		}
		for _, config := range configs {
			hosts = append(hosts, Host{Name: config.Address, Address: config.Address, SSH: config})
			sharing[config.Address]++
		}
	}
	taken := map[string]bool{}
	for i := range hosts {
		host := &hosts[i]
		host.Vars.Value = cty.EmptyObjectVal
		if sharing[host.Address] > 1 && host.SSH.Port != 0 {
			host.Name += ":" + strconv.Itoa(host.SSH.Port)
		}
		if taken[host.Name] {
			return Reading{}, invalidList(fmt.Sprintf("It names %s twice. Leave one out.", host.Name))
		}
		if diags := checkName(host.Name, hcl.Range{}); diags != nil {
			return Reading{}, diags
		}
		taken[host.Name] = true
	}
	return Reading{Form: HostList, Hosts: hosts}, nil
}

func listItem(item string, limit int) (configs []sshconn.Config, err error) {
	const form = "write it as HOST, USER@HOST or USER@HOST:PORT"
	if info, err := os.Stat(item); err == nil && info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is a file, and -i takes only one. Put Ansible's inventories in a directory, "+
			"and name that", item)
	}
	user := ""
	if at := strings.LastIndexByte(item, '@'); at >= 0 {
		user, item = item[:at], item[at+1:]
		if user == "" || strings.Contains(user, ":") {
			return nil, fmt.Errorf("%s, with no password", form)
		}
	}
	if bare, _ := bareAddress(item); net.ParseIP(bare) != nil {
		item = bare
	}
	names, port, err := ansible.Expand(item, limit)
	for _, name := range names {
		if _, ok := bareAddress(name); !ok {
			return nil, fmt.Errorf("%s, with brackets around an IPv6 address before a port", form)
		}
		configs = append(configs, sshconn.Config{Address: name, Port: port, User: user})
	}
	return configs, err
}

func invalidList(detail string) hcl.Diagnostics {
	return hcl.Diagnostics{{Severity: hcl.DiagError, Summary: "Invalid list of hosts", Detail: detail}}
}
