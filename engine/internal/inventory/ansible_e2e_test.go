//go:build e2e

package inventory

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// listed is an entry of Ansible's JSON, read with none of the code under test.
type listed struct {
	Hosts, Children []string
	Hostvars        map[string]map[string]ctyjson.SimpleJSONValue
}

func listWithAnsible(t *testing.T, source string) (listing map[string]listed, text string) {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.Command("ansible-inventory", "--list", "-i", source)
	cmd.Dir = t.TempDir()
	cmd.Stderr = &stderr
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "LC_ALL=C.UTF-8",
		"ANSIBLE_INVENTORY_ANY_UNPARSED_IS_FAILED=true",
	}
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("ansible-inventory, from Debian's ansible-core: %v\n%s", err, &stderr)
	}
	must(t, json.Unmarshal(output, &listing))
	return listing, string(output)
}

func TestAgreesWithAnsible(t *testing.T) {
	for _, source := range samples(t) {
		t.Run(source, func(t *testing.T) {
			source, err := filepath.Abs(source)
			must(t, err)
			listing, text := listWithAnsible(t, source)
			hosts, groups := resolved(t, source)
			same(t, "groups", groups, listedMembers(listing))
			for _, host := range hosts {
				ours, theirs := map[string]string{}, map[string]string{}
				for name, v := range host.Vars {
					ours[name] = hcltext.Literal(asAnsibleLists(v.Value))
				}
				for name, v := range listing["_meta"].Hostvars[host.Name] {
					theirs[name] = hcltext.Literal(v.Value)
				}
				same(t, "the vars of "+host.Name, ours, theirs)
			}

			direct := read(t, source).Hosts
			viaJSON := read(t, write(t, "listing", text)).Hosts
			same(t, "logins from the JSON", logins(viaJSON), logins(direct))
			same(t, "vars from the JSON", vars(viaJSON), vars(direct))
			ours, theirs := members(direct), members(viaJSON)
			ours[all], theirs[all] = "", "" // the JSON does not keep the order of the file
			same(t, "groups from the JSON", theirs, ours)
		})
	}
}

func TestAListOfHostsAgreesWithAnsible(t *testing.T) {
	const list = "b.example.test,a:2201, 192.0.2.1,2001:db8::1,[2001:db8::2]:2202"
	listing, text := listWithAnsible(t, list)
	same(t, "names", read(t, list).Hosts.Names(), listing["ungrouped"].Hosts)
	same(t, "logins", logins(read(t, list).Hosts), logins(read(t, write(t, "listing", text)).Hosts))
}

// resolved reads a sample up to where Ansible's listing stops, before variables are given a meaning.
func resolved(t *testing.T, path string) ([]ansible.Host, map[string][]string) {
	t.Helper()
	project, diags := reader.openProject()
	if diags != nil {
		t.Fatal(diags)
	}
	var sources []source
	dir := path
	if content, err := os.ReadFile(path); err == nil {
		sources = make([]source, 1)
		dir = filepath.Dir(path)
		sources[0], diags = recognise(hcltext.NewFile(path, content))
	} else {
		sources, diags = sourcesIn(project, dir)
	}
	if diags != nil {
		t.Fatal(diags)
	}
	inv, diags := gather(project, sources)
	if diags != nil {
		t.Fatal(diags)
	}
	hosts, groups, diags := inv.Resolve(dir)
	if diags != nil {
		t.Fatal(diags)
	}
	return hosts, groups
}

func listedMembers(listing map[string]listed) map[string][]string {
	members := map[string][]string{}
	for group := range listing {
		for queue := []string{group}; len(queue) > 0 &&
			group != all; queue = append(queue[1:], listing[queue[0]].Children...) {
			for _, host := range listing[queue[0]].Hosts {
				if !slices.Contains(members[group], host) {
					members[group] = append(members[group], host)
				}
			}
		}
	}
	return members
}

func asAnsibleLists(value cty.Value) cty.Value {
	listed, _ := cty.Transform(value, func(_ cty.Path, part cty.Value) (cty.Value, error) { // fails only if this does
		switch part, marks := part.Unmark(); {
		case marks.Has(document.Vaulted):
			return cty.ObjectVal(map[string]cty.Value{"__ansible_vault": part}), nil
		case marks.Has(document.Unsafe):
			return cty.ObjectVal(map[string]cty.Value{"__ansible_unsafe": part}), nil
		}
		return part, nil
	})
	return listed
}
