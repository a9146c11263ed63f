package etcd

import (
	"fmt"
	"strings"
	"testing"
)

// oneMove is that of n1 from 203.0.113.1 to 10.0.0.1, with these listeners for clients.
func oneMove(listeners string) *Move {
	member := MovingMember{
		Member: Member{
			Name:             "a",
			ListenPeerURL:    "https://203.0.113.1:2380",
			ListenPeerURLs:   []string{"https://203.0.113.1:2380"},
			ListenClientURLs: splitList(listeners),
			Settings:         map[string]string{},
		},
		PeerURLs:     []string{"https://203.0.113.1:2380"},
		Certificates: map[string]Certificate{},
	}
	member.ListenClientURL, _ = principal(member.ListenClientURLs)
	own := HostAddresses{
		IPs:      []string{"10.0.0.1", "172.17.0.1", "203.0.113.1", "2001:db8::1", "fd00::1"},
		Loopback: []string{"127.0.0.1", "::1"},
	}
	return &Move{
		Members:    map[string]MovingMember{"n1": member},
		Addresses:  map[string]HostAddresses{"n1": own},
		PrivateIPs: map[string]string{"n1": "10.0.0.1"},
	}
}

func firstPart(t *testing.T, m *Move) HostMove {
	t.Helper()
	if err := m.Compute(); err != nil {
		t.Fatal(err)
	}
	return m.Hosts["n1"]
}

func printsAs(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := fmt.Sprint(got); text != want {
		t.Errorf("%s: got %s, want %s", what, text, want)
	}
}

func TestListenersOfAMove(t *testing.T) {
	for _, c := range []struct{ name, now, keep, to, added, final string }{
		{
			name:  "public",
			now:   "https://203.0.113.1:1,http://localhost:2,unix://etcd.sock:0",
			added: "[https://10.0.0.1:1]",
			final: "[http://localhost:2 unix://etcd.sock:0 https://10.0.0.1:1]",
		},
		{name: "moved already", now: "https://10.0.0.1:1", added: "[]", final: "[https://10.0.0.1:1]"},
		{
			name:  "wildcard",
			now:   "http://[::]:1",
			keep:  "172.17.0.1 198.51.100.9",
			added: "[]",
			final: "[http://10.0.0.1:1 http://127.0.0.1:1 http://[::1]:1 http://172.17.0.1:1]",
		},
		{
			name:  "kept, in another spelling",
			now:   "http://203.0.113.1:1,http://[2001:db8::1]:1",
			keep:  "2001:DB8:0::1",
			added: "[http://10.0.0.1:1]",
			final: "[http://[2001:db8::1]:1 http://10.0.0.1:1]",
		},
		{
			name:  "only a private address of the other family stays",
			now:   "http://203.0.113.1:1,http://[fd00::1]:1,http://[2001:db8::1]:1,http://172.17.0.1:1",
			added: "[http://10.0.0.1:1]",
			final: "[http://[fd00::1]:1 http://10.0.0.1:1]",
		},
		{
			name:  "a move to the other family spares nothing",
			now:   "http://10.0.0.1:1",
			to:    "fd00::1",
			added: "[http://[fd00::1]:1]",
			final: "[http://[fd00::1]:1]",
		},
	} {
		m := oneMove(c.now)
		m.KeepIPs = map[string][]string{"n1": strings.Fields(c.keep)}
		if c.to != "" {
			m.PrivateIPs["n1"] = c.to
		}
		part := firstPart(t, m)
		printsAs(t, c.name+", added", part.Listen[clientListeners], c.added)
		printsAs(t, c.name+", final", part.Close[clientListeners], c.final)
	}
}

func TestOnlyPublicSideListenersMove(t *testing.T) {
	m := oneMove("https://0.0.0.0:2379")
	m.Members["n1"].Settings["listen-metrics-urls"] = "http://203.0.113.1:2381"
	m.Members["n1"].Settings["listen-client-http-urls"] = "http://127.0.0.1:2382"
	part := firstPart(t, m)
	printsAs(t, "opened", part.OpenedListeners, "[http://10.0.0.1:2381 https://10.0.0.1:2380]")
	printsAs(t, "closed", part.ClosedListeners, "[http://203.0.113.1:2381 https://203.0.113.1:2380]")
	printsAs(t, "ports", part.Ports, "[2379 2380 2381]")
	printsAs(t, "on loopback", part.Close["listen-client-http-urls"], "[]")
}

func TestWhatAMoveAdvertises(t *testing.T) {
	m := oneMove("https://203.0.113.1:2379,https://[fd00::1]:2379")
	member := m.Members["n1"]
	member.ClientURLs = member.ListenClientURLs
	member.Settings["initial-cluster"] = "a=https://203.0.113.1:2380"
	m.Members["n1"] = member
	printsAs(t, "settings", firstPart(t, m).Advertise,
		"map[advertise-client-urls:[https://10.0.0.1:2379 https://[fd00::1]:2379] "+
			"initial-cluster:[a=https://10.0.0.1:2380]]")
	printsAs(t, "allowed", m.AllowedIPs, "[127.0.0.1 ::1 10.0.0.1 fd00::1]")
}

func TestWhoSignsInAMove(t *testing.T) {
	m := oneMove("https://203.0.113.1:2379")
	m.CAKeyFile = "given.key"
	names := []string{"n1"}
	own := m.Members["n1"].Certificates
	own["own"] = Certificate{Issuer: "a", SANs: names, CAKey: "a.key", CAHost: "n1"}
	own["other"] = Certificate{Issuer: "b", SANs: names, CAHost: "n1"}
	own["none"] = Certificate{Issuer: "c", SANs: names, CAHost: "n1"}
	own["nameless"] = Certificate{Issuer: "a"}
	second := m.Members["n1"]
	second.Certificates = map[string]Certificate{"peer": {Issuer: "b", CAKey: "b.key", CAHost: "master"}}
	m.Members["n2"] = second
	m.Addresses["n2"] = HostAddresses{IPs: []string{"10.0.0.2"}}
	m.PrivateIPs["n2"] = "10.0.0.2"

	signers := map[string]string{}
	for path, c := range firstPart(t, m).Certificates {
		signers[path] = c.CAKey + "@" + c.CAHost
	}
	printsAs(t, "signers", signers, "map[none:given.key@local other:b.key@master own:a.key@n1]")
}

func TestPublicAddressesOfAMove(t *testing.T) {
	m := oneMove("https://203.0.113.1:2379")
	printsAs(t, "with none named", firstPart(t, m).PublicIPs, "[172.17.0.1 2001:db8::1 203.0.113.1 fd00::1]")

	m = oneMove("https://203.0.113.1:2379")
	m.SSH = map[string]string{"n1": "203.0.113.1"}
	m.Members["n1"].Certificates["server"] = Certificate{SANs: []string{"2001:db8::1", "10.0.0.1"}}
	printsAs(t, "named", firstPart(t, m).PublicIPs, "[2001:db8::1 203.0.113.1]")
}

func TestAMoveToAnotherHostsAddressIsRefused(t *testing.T) {
	m := oneMove("https://203.0.113.1:2379")
	m.PrivateIPs["n1"] = "10.0.0.2"
	printsAs(t, "error", m.Compute(), `the private address of n1 must be one of its own, and "10.0.0.2" is not`)
}
