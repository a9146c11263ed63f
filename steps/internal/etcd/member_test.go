package etcd

import (
	"encoding/json"
	"net/netip"
	"slices"
	"strings"
	"testing"
)

func addresses(list string) (all []netip.AddrPort) {
	for text := range strings.FieldsSeq(list) {
		all = append(all, netip.MustParseAddrPort(text))
	}
	return all
}

func TestPrincipalURL(t *testing.T) {
	for _, c := range []struct{ urls, url, address string }{
		{"https://127.0.0.1:2379, https://203.0.113.1:2379", "https://203.0.113.1:2379", "203.0.113.1:2379"},
		{"http://localhost:2379,http://[::1]:2379", "http://localhost:2379", "127.0.0.1:2379"},
		{"https://0.0.0.0:2379", "https://0.0.0.0:2379", "127.0.0.1:2379"},
		{"unix://etcd.sock:0,https://[fd00::1]:2379,", "https://[fd00::1]:2379", "[fd00::1]:2379"},
		{"https://127.0.0.1:2379,https://127.1.2.3:2379", "https://127.1.2.3:2379", "127.1.2.3:2379"},
		{"unix://etcd.sock:0,https://203.0.113.1", "", ""},
	} {
		if url, address := principal(splitList(c.urls)); url != c.url || address != c.address {
			t.Errorf("%s: got %q at %q", c.urls, url, address)
		}
	}
}

func TestClientListenerAvoidsTheOriginalAddress(t *testing.T) {
	m := Member{
		ListenClientURL:  "https://203.0.113.1:2379",
		ListenClientURLs: []string{"https://203.0.113.1:2379", "http://127.0.0.1:2379"},
	}
	for _, c := range []struct {
		listening, want string
		secure          bool
	}{
		{"10.0.0.1:2380 203.0.113.1:2379", "203.0.113.1:2379", true},
		{"203.0.113.1:2379 10.0.0.1:2379", "10.0.0.1:2379", true},
		{"10.0.0.1:2379 127.0.0.1:2379 203.0.113.1:2379", "127.0.0.1:2379", false},
		{"[::]:2379", "[::]:2379", true},
	} {
		got, _ := m.clientListener(addresses(c.listening))
		if got.address.String() != c.want ||
			got.secure != c.secure {
			t.Errorf("of %s it picks %+v", c.listening, got)
		}
	}
	if got, ok := m.clientListener(addresses("203.0.113.1:2380")); ok {
		t.Errorf("it takes the peer port %v", got)
	}
}

func TestParseSockets(t *testing.T) {
	const descriptors = `total 0
lr-x------ 1 etcd etcd 64 Jan  1 00:00 0 -> /dev/null
lrwx------ 1 etcd etcd 64 Jan  1 00:00 3 -> socket:[101]
lrwx------ 1 etcd etcd 64 Jan  1 00:00 4 -> socket:[102]
lrwx------ 1 etcd etcd 64 Jan  1 00:00 5 -> socket:[103]
lrwx------ 1 etcd etcd 64 Jan  1 00:00 6 -> socket:[104]
lrwx------ 1 etcd etcd 64 Jan  1 00:00 7 -> socket:[105]
`
	const tables = `  sl  local_address rem_address   st tx_queue rx_queue tr tm->when retrnsmt   uid  timeout inode
   0: 0B7100CB:094C 00000000:0000 0A 00000000:00000000 00:00000000 00000000   104        0 101 1
   1: 00000000:0016 00000000:0000 0A 00000000:00000000 00:00000000 00000000     0        0 10 1
   2: 0B7100CB:094C 0C7100CB:C350 08 00000000:00000000 00:00000000 00000000   104        0 105 1
   0: 00000000000000000000000000000000:094B 00000000000000000000000000000000:0000 0A 00000000:00000000 00:00000000 00000000 104 0 102 1
   1: 000077FD000000000000000011000000:094C 00000000000000000000000000000000:0000 0A 00000000:00000000 00:00000000 00000000 104 0 103 1
   2: 0000000000000000FFFF00000B7100CB:094B 0000000000000000FFFF0000017100CB:C350 01 00000000:00000000 00:00000000 00000000 104 0 104 1
`
	got := parseSockets(descriptors + tables + tables)
	if !slices.Equal(got.listening, addresses("203.0.113.11:2380 [::]:2379 [fd77::11]:2380")) {
		t.Errorf("listening: %v", got.listening)
	}
	ends := addresses("203.0.113.11:2379 203.0.113.1:50000")
	if !slices.Equal(got.established,
		[]connection{{ends[0], ends[1]}}) {
		t.Errorf("established: %v", got.established)
	}
	for address, want := range map[string]bool{
		"10.0.0.1:2379":     true,
		"203.0.113.11:2380": true,
		"10.0.0.1:2380":     false,
		"10.0.0.1:22":       false,
	} {
		if got.covers(netip.MustParseAddrPort(address)) != want {
			t.Errorf("covers(%s) is not %t", address, want)
		}
	}
}

func TestOverride(t *testing.T) {
	for input, complaint := range map[string]string{
		`{"unit": "etcd-main", "listen_peer_urls": "https://10.0.0.1:2380"}`: "",
		`{"units": "etcd"}`: `"units" cannot be overridden`,
		`["unit"]`:          "give a map of strings",
	} {
		err := json.Unmarshal([]byte(input), new(Override))
		if (err == nil) != (complaint == "") || (err != nil && !strings.Contains(err.Error(), complaint)) {
			t.Errorf("%s: %v", input, err)
		}
	}
}
