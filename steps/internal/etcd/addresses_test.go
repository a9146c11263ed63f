package etcd

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/steps/internal/files"
)

func TestAJoinerKeepsNoAddressOfItsModel(t *testing.T) {
	model := parseAddresses([]string{"10.0.0.1", "203.0.113.1", "fd00::1"})
	for _, c := range []struct{ joiner, text, want string }{
		{"10.0.0.4", "A=http://203.0.113.1:2381,http://127.0.0.1:2381", "A=http://10.0.0.4:2381,http://127.0.0.1:2381"},
		{
			"10.0.0.4", "https://[fd00:0::1]:2379 https://10.0.0.11:2379 https://10.0.0.1",
			"https://10.0.0.4:2379 https://10.0.0.11:2379 https://10.0.0.4",
		},
		{
			"fd00::4", "host: 10.0.0.1\nhost: \"fd00::1\"\nurl: http://10.0.0.1:1",
			"host: fd00::4\nhost: \"fd00::4\"\nurl: http://[fd00::4]:1",
		},
		{
			"10.0.0.4", "NO_PROXY=10.0.0.1 http://10.0.0.1.example.test",
			"NO_PROXY=10.0.0.1 http://10.0.0.1.example.test",
		},
	} {
		if got := readdresser(model, c.joiner)(c.text); got != c.want {
			t.Errorf("%q becomes %q, want %q", c.text, got, c.want)
		}
	}
}

func TestProbesFollowTheMetricsListener(t *testing.T) {
	const pod = "spec:\n  containers:\n  - livenessProbe:\n      httpGet:\n        host: "
	for _, c := range []struct{ host, before, after, want string }{
		{"203.0.113.1", "http://203.0.113.1:2381", "http://10.0.0.1:2381", "10.0.0.1"},
		{"203.0.113.1", "http://0.0.0.0:2381", "http://10.0.0.1:2381,http://127.0.0.1:2381", "10.0.0.1"},
		{"127.0.0.1", "http://0.0.0.0:2381", "http://10.0.0.1:2381,http://127.0.0.1:2381", "127.0.0.1"},
		{"127.0.0.1", "http://203.0.113.1:2381", "http://10.0.0.1:2381", "127.0.0.1"},
	} {
		file := files.Edit{Content: []byte(pod + c.host + "\n")}
		err := followMetrics(&file, splitList(c.before), splitList(c.after))
		if err != nil || string(file.Content) != pod+c.want+"\n" {
			t.Errorf("%+v gives %q: %v", c, file.Content, err)
		}
	}
}

func TestOverridesOfAnAPIServerAreRepointed(t *testing.T) {
	const pod = "command:\n- --etcd-servers=https://old:2379\n" +
		"- --etcd-servers-overrides=/events#https://old:2379;https://b:2379,/pods#https://other:4002\n"
	servers := Servers{
		Source: Source{Format: formatContainer, Key: "command", Flags: true},
		Add:    []string{"https://new:2379"},
		Remove: []string{"https://old:2379"},
	}
	file := files.Edit{Content: []byte(pod)}
	err := servers.editOverrides(&file)
	if err != nil ||
		!strings.Contains(string(file.Content), "=/events#https://b:2379;https://new:2379,/pods#https://other:4002\n") {
		t.Errorf("got %q: %v", file.Content, err)
	}
}

func TestAWatchCountsOnlyNewConnections(t *testing.T) {
	const old, listener = "0100000A:094B 0200000A:9C40 \n", "0100000A:094B 00000000:0000 \n"
	found := newConnections(old + "\x00" + old + listener + "src=10.0.0.3 dst=10.0.0.1 sport=40001 dport=2379 \n")
	member := netip.MustParseAddrPort("10.0.0.1:2379")
	client := netip.MustParseAddrPort("10.0.0.3:40001")
	if !slices.Equal(found, []connection{{client, member}, {member, client}}) {
		t.Errorf("got %v", found)
	}
}
