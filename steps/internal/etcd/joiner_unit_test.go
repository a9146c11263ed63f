package etcd

import "testing"

func TestWhatIsInAJoinersWay(t *testing.T) {
	for line, want := range map[string]bool{
		"ExecStart=/usr/bin/etcd --name old":                 true,
		"EnvironmentFile=":                                   true,
		`Environment="A=b" "ETCD_INITIAL_CLUSTER_STATE=new"`: true,
		"ETCD_LISTEN_PEER_URLS=https://10.0.0.1:2380":        true,
		"ConditionPathExists=/nonexistent":                   true,
		"ConditionPathExists=!/a/held-for-recovery.conf":     true,
		"Environment=ETCD_UNSUPPORTED_ARCH=arm64":            false,
		"EnvironmentFile=-/etc/default/proxy":                false,
		"ExecStartPre=/bin/true":                             false,
		"# ETCD_NAME=default":                                false,
	} {
		if got := inTheWay.MatchString("[Service]\n" + line + "\nLimitNOFILE=65536\n"); got != want {
			t.Errorf("%s is in the way = %t", line, got)
		}
	}
}
