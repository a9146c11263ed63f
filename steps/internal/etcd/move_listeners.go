package etcd

import (
	"maps"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	peerListeners   = "listen-peer-urls"
	clientListeners = "listen-client-urls"
)

// listeners returns the member's, by setting.
func (v mover) listeners() map[string][]string {
	all := map[string][]string{peerListeners: v.ListenPeerURLs, clientListeners: v.ListenClientURLs}
	for _, setting := range sideSettings() {
		if list, set := v.Settings[setting]; set {
			all[setting] = splitList(list)
		}
	}
	return all
}

// listenerChanges fills the fields that are about listeners.
func (v mover) listenerChanges() HostMove {
	part := HostMove{
		Listen:          map[string][]string{},
		Close:           map[string][]string{},
		PublicListeners: map[string][]string{},
		Ports:           withNew(nil, portOf(v.ListenClientURL), portOf(v.ListenPeerURL)),
	}
	listeners := v.listeners()
	for _, setting := range slices.Sorted(maps.Keys(listeners)) {
		now := listeners[setting]
		public := v.publicAmong(now)
		private := v.privateListeners(setting, public)
		part.PublicListeners[setting] = public
		if missing := missingListeners(now, public, private); len(missing) > 0 {
			part.Listen[setting] = missing
			part.OpenedListeners = append(part.OpenedListeners, missing...)
		}
		if len(private) > 0 {
			final := slices.Concat(without(now, public), private, v.inPlaceOfWildcards(setting, public))
			part.Close[setting] = withNew(nil, final...)
		}
		for _, listener := range public {
			if slices.Contains(v.IPs, ipOf(listener)) {
				part.ClosedListeners = append(part.ClosedListeners, listener)
			}
		}
		for _, listener := range private {
			part.Ports = withNew(part.Ports, portOf(listener))
		}
	}
	return part
}

// publicAmong leaves out a listener with no address, such as a Unix socket.
func (v mover) publicAmong(listeners []string) (public []string) {
	for _, listener := range listeners {
		if ip := ipOf(listener); ip != "" && !slices.Contains(v.keptIPs(), ip) {
			public = append(public, listener)
		}
	}
	return public
}

// privateListeners has one for each that is public, and one for peers and one for clients in any case.
func (v mover) privateListeners(setting string, public []string) (private []string) {
	models := public
	switch setting {
	case peerListeners:
		models = append([]string{v.ListenPeerURL}, public...)
	case clientListeners:
		models = append([]string{v.ListenClientURL}, public...)
	}
	for _, model := range models {
		private = withNew(private, atIP(model, v.privateIP))
	}
	return private
}

// missingListeners leaves out what a wildcard covers already, because a second listener would clash with it.
func missingListeners(now, public, private []string) []string {
	return slices.DeleteFunc(without(private, now), func(wanted string) bool {
		return slices.ContainsFunc(public, func(listener string) bool {
			return isWildcard(listener) && portOf(listener) == portOf(wanted)
		})
	})
}

// inPlaceOfWildcards names what must stay of them: the spared addresses, and for all but peers loopback.
// Either wildcard takes connections of both families.
func (v mover) inPlaceOfWildcards(setting string, public []string) (named []string) {
	var ips []string
	if setting != peerListeners {
		ips = append([]string{"127.0.0.1"}, v.Loopback...)
	}
	for _, ip := range v.spared {
		if slices.Contains(v.IPs, ip) {
			ips = append(ips, ip)
		}
	}
	for _, listener := range public {
		if !isWildcard(listener) {
			continue
		}
		for _, ip := range ips {
			named = append(named, atIP(listener, ip))
		}
	}
	return named
}

func isWildcard(listener string) bool {
	ip := ipOf(listener)
	return ip == "0.0.0.0" || ip == "::"
}

// standardIP returns an address in its standard spelling, or "" for anything else.
func standardIP(text string) string {
	address, err := netip.ParseAddr(text)
	if err != nil {
		return ""
	}
	return address.Unmap().String()
}

// ipOf returns "" for a URL with a name.
func ipOf(text string) string {
	return standardIP(hostOf(text))
}

// portOf returns 0 for a URL with none, which etcd does not accept for TCP.
func portOf(text string) int {
	parsed, err := url.Parse(text)
	if err != nil {
		return 0
	}
	port, _ := strconv.Atoi(parsed.Port())
	return port
}

// atIP returns a URL with another host.
func atIP(text, ip string) string {
	parsed, err := url.Parse(text)
	if err != nil {
		return text
	}
	parsed.Host = strings.TrimSuffix(net.JoinHostPort(ip, parsed.Port()), ":")
	return parsed.String()
}

// withNew appends the items that a list lacks.
func withNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
