package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// listedMember is a member as the cluster lists it, whether or not the inventory does.
type listedMember struct {
	ID         uint64
	Name       string
	PeerURLs   []string
	ClientURLs []string
	IsLearner  bool
}

func (s listedMember) String() string {
	return strings.TrimSpace(fmt.Sprintf("%s (ID %s, at %s)", s.Name, hexID(s.ID), strings.Join(s.PeerURLs, ", ")))
}

// listMembers returns the cluster's members, and a running one that knows them. There are none if no member tells.
func listMembers(ctx context.Context, members []*memberStatus) (all []listedMember, reporter *memberStatus) {
	for _, m := range members {
		for _, one := range m.memberList {
			all = append(all, listedMember{one.ID, one.Name, one.PeerURLs, one.ClientURLs, one.IsLearner})
		}
		if len(all) > 0 {
			return all, m
		}
	}
	// A member that has had no quorum since it started answers only on its peer port.
	for _, m := range members {
		config, err := m.peerTLS(ctx, m.host)
		if err != nil || m.in.stopped != nil || len(m.PeerURLs) == 0 {
			continue
		}
		_, body, err := dial.Get(ctx, m.host, config, strings.TrimSuffix(m.PeerURLs[0], "/")+"/members", nil)
		if err == nil && json.Unmarshal([]byte(body), &all) == nil && len(all) > 0 {
			return all, m
		}
	}
	return nil, nil
}

// among returns the examined member that this is, or nil.
func (s listedMember) among(members []*memberStatus) *memberStatus {
	for _, m := range members {
		if m.ID == hexID(s.ID) || (m.ID == "" && (m.Name == s.Name || sameSet(m.PeerURLs, s.PeerURLs))) {
			return m
		}
	}
	return nil
}

// isNamedAfter knows the ways of installers: the host's name, perhaps with a prefix, and with or without its domain.
func (s listedMember) isNamedAfter(host string) bool {
	short := func(name string) string {
		if _, err := netip.ParseAddr(name); err == nil {
			return name
		}
		first, _, _ := strings.Cut(name, ".")
		return first
	}
	return short(s.Name) == short(host) || s.Name == "etcd-"+host ||
		slices.ContainsFunc(s.PeerURLs, func(url string) bool { return hostOf(url) == host })
}

// probe returns nil if a member's peer port answers, as seen from another's host.
func (s listedMember) probe(ctx context.Context, from *memberStatus) (err error) {
	for _, url := range s.PeerURLs {
		if err = from.probePeer(ctx, from.host, url); err == nil {
			return nil
		}
	}
	return err
}

// listens reports whether anything accepts a connection at one of the member's peer URLs. One that would then refuse
// this host's certificate still runs.
func (s listedMember) listens(ctx context.Context, from kind.Reader) bool {
	return slices.ContainsFunc(s.PeerURLs, func(text string) bool {
		parsed, err := url.Parse(text)
		if err != nil {
			return false
		}
		conn, err := dial.TCP(ctx, from, parsed.Host)
		if err == nil {
			_ = conn.Close() // nothing was sent
		}
		return err == nil
	})
}

// unplaced returns the members that are on none of the examined hosts.
func unplaced(listed []listedMember, members []*memberStatus) []listedMember {
	return slices.DeleteFunc(slices.Clone(listed), func(s listedMember) bool { return s.among(members) != nil })
}

// placeOnLost says which of those members each lost host has, and returns the rest. A lost host cannot be asked, so it
// goes by names, and then pairs what is left if there are as many of one as of the other.
func placeOnLost(members []listedMember, lost []string) (byHost map[string]listedMember, rest []listedMember) {
	byHost = map[string]listedMember{}
	for _, member := range members {
		if i := slices.IndexFunc(lost, member.isNamedAfter); i >= 0 {
			byHost[lost[i]] = member
			lost = slices.Delete(slices.Clone(lost), i, i+1)
		} else {
			rest = append(rest, member)
		}
	}
	if len(rest) != len(lost) {
		return byHost, rest
	}
	for i, host := range lost {
		byHost[host] = rest[i]
	}
	return byHost, nil
}
