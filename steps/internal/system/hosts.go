package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// HostsEntry is the step that gives a name one address of a family in /etc/hosts, or none at all.
type HostsEntry struct {
	Path    string  `arg:"path" doc:"Path of the hosts file."`
	Name    pki.SAN `arg:"name,required" doc:"Host name to set or remove."`
	Address pki.SAN `arg:"address" doc:"IP address for the name, or another name whose current address on the host is used. An entry of the other IP family is kept."`
	Absent  bool    `arg:"absent" doc:"Whether to remove the name."`
	Validation
}

// HostsEntryKind defines the step "hosts_entry".
func HostsEntryKind() kind.Kind {
	return kind.Kind{
		Name:  "hosts_entry",
		Step:  &HostsEntry{Path: "/etc/hosts"},
		Scope: kind.Files,
		OneOf: [][]string{{"address", "absent"}},
		Summary: "Sets the address of a name in `/etc/hosts`, or removes the name. Setting an address keeps an " +
			"entry of the other IP family. Warns if cloud-init manages the file.",
		Example: `step "hosts_entry" "api" {
  hosts   = group.app
  name    = "api.example.test"
  address = "10.0.0.10"
}
`,
	}
}

// Plan implements kind.Step.
func (h *HostsEntry) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	var warnings []string
	change, err := files.Plan(ctx, req, func() ([]files.Edit, error) {
		old, err := files.Read(ctx, req.Host, h.Path)
		if err != nil {
			return nil, err
		}
		present := edit.HostAddresses(old.Content, h.Name.String())
		addresses, err := h.addresses(ctx, req.Host, present)
		if err != nil {
			return nil, err
		}
		content := old.Content
		for _, address := range addresses {
			content, err = edit.Hosts(content, h.Name.String(), address)
			if err != nil {
				return nil, fmt.Errorf("cannot edit %s: %w", h.Path, err)
			}
		}
		for _, address := range edit.HostAddresses(content, h.Name.String()) {
			if !slices.Contains(addresses, address) {
				warnings = append(warnings,
					fmt.Sprintf("%s also leads to %s, which is of the other IP family and stays", h.Name, address))
			}
		}
		if bytes.Contains(old.Content, []byte("manage_etc_hosts")) {
			warnings = append(warnings, "cloud-init writes "+h.Path+" afresh at each boot. "+
				"Make the same change in /etc/cloud/templates/hosts.*.tmpl, or turn manage_etc_hosts off")
		}
		return []files.Edit{{Old: old, Content: content}}, nil
	})
	if change.Pending {
		change.Warnings = append(change.Warnings, warnings...)
	}
	return change, err
}

// addresses returns what to write: "" for none, or one address. Another name
// that has both families also gives one of the second, if the file has an entry of that.
func (h *HostsEntry) addresses(ctx context.Context, host kind.Reader, present []string) ([]string, error) {
	if _, err := netip.ParseAddr(h.Name.String()); err == nil || h.Absent == (h.Address != pki.SAN{}) {
		return nil, kind.Permanent(errors.New("give a DNS name as name, and either an address or absent = true"))
	}
	if h.Absent {
		return []string{""}, nil
	}
	resolved, err := dial.Resolve(ctx, host, h.Address.String())
	if err != nil || len(resolved) == 0 {
		return nil, errors.Join(fmt.Errorf("%s does not resolve on %s", h.Address, host.Name()), err)
	}
	slices.SortFunc(resolved, netip.Addr.Compare) // so that it is the same one each time
	first := resolved[0].String()
	second := slices.IndexFunc(resolved, func(a netip.Addr) bool { return edit.OtherFamily(a.String(), first) })
	if second >= 0 && slices.ContainsFunc(present, func(a string) bool { return edit.OtherFamily(a, first) }) {
		return []string{first, resolved[second].String()}, nil
	}
	return []string{first}, nil
}
