package lab

import (
	"context"
	"errors"
	"fmt"
)

// The network interfaces of a real host.
const (
	PublicInterface  = "eth0"
	PrivateInterface = "eth1"
)

// DropPublic makes a real host silently drop what other machines send to these TCP ports on the public network.
func (h *Host) DropPublic(ctx context.Context, ports ...uint16) error {
	for _, port := range ports {
		if err := h.drop(ctx, fmt.Sprintf("iifname %s tcp dport %d", PublicInterface, port)); err != nil {
			return err
		}
	}
	return nil
}

// DropPrivate makes a real host silently drop all that arrives on the private network. Its addresses stay up.
func (h *Host) DropPrivate(ctx context.Context) error {
	return h.drop(ctx, "iifname "+PrivateInterface)
}

// Isolate makes a real host silently drop all that other machines send.
func (h *Host) Isolate(ctx context.Context) error {
	return h.drop(ctx, "iifname != lo")
}

// DropPort makes a real host silently drop the TCP traffic of a port with other machines, whichever end has that port.
func (h *Host) DropPort(ctx context.Context, port uint16) error {
	return errors.Join(h.drop(ctx, fmt.Sprintf("iifname != lo tcp dport %d", port)),
		h.drop(ctx, fmt.Sprintf("iifname != lo tcp sport %d", port)))
}

// DropReplies lets commands reach a real host's sshd, and nothing come back.
func (h *Host) DropReplies(ctx context.Context) error {
	return h.nft(ctx, "add chain inet lab output { type filter hook output priority 0; }; "+
		"add rule inet lab output tcp sport 22 drop")
}

// OpenFirewall undoes all of these.
func (h *Host) OpenFirewall(ctx context.Context) error {
	return h.nft(ctx, "delete table inet lab")
}

func (h *Host) drop(ctx context.Context, match string) error {
	return h.nft(ctx, "add chain inet lab input { type filter hook input priority 0; }; add rule inet lab input "+
		match+" drop")
}

func (h *Host) nft(ctx context.Context, commands string) error {
	if !h.Real() {
		return fmt.Errorf("%s is a loopback host, and has no firewall of its own", h.Name)
	}
	_, err := h.Run(ctx, "nft "+Quote("add table inet lab; "+commands))
	return err
}
