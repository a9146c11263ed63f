package system

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// HostsEntry is the step that gives a name one address in /etc/hosts, or none.
type HostsEntry struct {
	files.Writer
	Path    string  `arg:"path" doc:"The hosts file."`
	Name    pki.SAN `arg:"name,required" doc:"The name."`
	Address pki.SAN `arg:"address" doc:"Its address, or another name, for the address that that has on the host now."`
	Absent  bool    `arg:"absent" doc:"Takes the name out."`
}

// Plan implements engine.Step.
func (h *HostsEntry) Plan(ctx context.Context, req engine.Request) (engine.Change, error) {
	var managed bool
	change, err := files.Plan(ctx, req, func() ([]files.Edit, error) {
		address, err := h.address(ctx, req.Host)
		if err != nil {
			return nil, err
		}
		old, err := files.Read(ctx, req.Host, h.Path)
		if err != nil {
			return nil, err
		}
		content, err := edit.Hosts(old.Content, h.Name.String(), address)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", h.Path, err)
		}
		managed = bytes.Contains(old.Content, []byte("manage_etc_hosts"))
		return []files.Edit{{Old: old, Content: content}}, nil
	})
	if managed && change.Pending {
		change.Warnings = []string{"cloud-init writes " + h.Path + " afresh at each boot. Make the same change in /etc/cloud/templates/hosts.*.tmpl, or turn manage_etc_hosts off"}
	}
	return change, err
}

func (h *HostsEntry) address(ctx context.Context, host *engine.Reader) (string, error) {
	if _, err := netip.ParseAddr(h.Name.String()); err == nil || h.Absent == (h.Address != pki.SAN{}) {
		return "", engine.Permanent(errors.New("give a DNS name as name, and either an address or absent = true"))
	}
	if h.Absent {
		return "", nil
	}
	addresses, err := dial.Resolve(ctx, host, h.Address.String())
	if err != nil || len(addresses) == 0 {
		return "", errors.Join(fmt.Errorf("%s does not resolve on %s", h.Address, host.Name()), err)
	}
	return slices.MinFunc(addresses, netip.Addr.Compare).String(), nil // the same one each time
}
