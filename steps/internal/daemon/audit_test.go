package daemon

import (
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/kind"
)

func TestWhichFilesAreReadAtTheStart(t *testing.T) {
	for command, want := range map[string]bool{
		"app --config /etc/app/main":                        true,
		"app -c /etc/app/main":                              true,
		"app --log-config=/etc/app/logging":                 true,
		"app --blocklist=/etc/app/blocked":                  true,
		"java -jar /srv/data/app.jar":                       true,
		"etcd --trusted-ca-file=/etc/etcd/ca.crt":           true,
		"app --cert-file=/etc/app/app.crt":                  true,
		"etcd --peer-cert-file=/etc/etcd/peer.crt":          false,
		"kube-apiserver --tls-cert-file=/etc/pki/api.crt":   false,
		"kube-apiserver --audit-log-path=/srv/audit":        false,
		"kubelet --resolv-conf=/run/resolve/resolv.conf":    false,
		"app --pidfile /srv/app/id":                         false,
		"app --state-file=/srv/app/state.yaml":              false,
		"app /var/log/app/messages":                         false,
		"app --config-dump=x --database /srv/app/customers": false,
	} {
		args := strings.Fields(command)
		all := mentions(args, nil)
		if got := all[len(all)-1].readAtStart(args[0]); got != want {
			t.Errorf("%s: read at the start = %t", command, got)
		}
	}
}

func TestResetsBehindWrappers(t *testing.T) {
	type verdict struct{ found, certain bool }
	env := map[string]string{"OPTIONS": "--name a --force-new-cluster"}
	for text, want := range map[string]verdict{
		"exec etcd --force-new-cluster":                                {true, true},
		"exec etcd \\\n  -force-new-cluster=T \\\n  --name a":          {true, true},
		"export ETCD_FORCE_NEW_CLUSTER='1'\nexec etcd":                 {true, true},
		"exec etcd $OPTIONS":                                           {true, true},
		"if [ -e /recover ]; then\n  set -- --force-new-cluster\nfi\n": {true, false},
		"exec etcd --force-new-cluster=false":                          {},
		"# exec etcd --force-new-cluster\nexec etcd":                   {},
	} {
		where, certain := etcdSettings{}.reset([]string{"/opt/start"}, env, []script{{"/opt/start", text}})
		if got := (verdict{where != "", certain}); got != want {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func TestResetsInConfigFiles(t *testing.T) {
	for text, want := range map[string]bool{
		"Force-New-Cluster: On\n":       true,
		`{"force-new-cluster": true}`:   true,
		"force-new-cluster:\n  true\n":  true,
		"force-new-cluster: false\n":    false,
		"# force-new-cluster: true\n{}": false,
	} {
		// With a config file, etcd ignores its flags.
		where, _ := etcdSettings{config: []byte(text)}.reset([]string{"etcd", "--force-new-cluster"}, nil, nil)
		if (where != "") != want {
			t.Errorf("%q gives %q", text, where)
		}
	}
}

func TestWhichDifferencesSetAReset(t *testing.T) {
	const name, reset, flag = "name: a\n", "force-new-cluster: true\n", "args: --force-new-cluster\n"
	for what, c := range map[string]struct {
		diff kind.Difference
		want bool
	}{
		"added":            {kind.Difference{Before: new(name), After: new(name + reset)}, true},
		"kept":             {kind.Difference{Before: new(reset), After: new(reset + name)}, false},
		"removed":          {kind.Difference{Before: new(name + reset), After: new(name)}, false},
		"added to another": {kind.Difference{Before: new(flag), After: new(flag + reset)}, true},
		"journalled":       {kind.Difference{Unified: "@@ -1 +1,2 @@\n " + name + "+" + reset}, true},
		"context":          {kind.Difference{Unified: "@@ -1 +1,2 @@\n " + reset + "+" + name}, false},
		"private":          {kind.Difference{After: new(reset), Private: true}, false},
		"private, given":   {kind.Difference{After: new(reset), Private: true, Given: reset}, true},
		"key":              {kind.Difference{Key: resetVariable, After: new("true")}, true},
		"key, off":         {kind.Difference{Key: resetVariable, After: new("false")}, false},
		"in a value":       {kind.Difference{Key: "OPTIONS", After: new("--force-new-cluster")}, true},
	} {
		if got := setsReset(c.diff); got != c.want {
			t.Errorf("%s: sets a reset = %t", what, got)
		}
	}
}

func TestAPlannedStopIsKnownByItsWork(t *testing.T) {
	stops := map[string]kind.Command{
		"app":           {Script: unitScript, Env: map[string]string{"VERB": "stop", "UNIT": "app"}},
		"docker:app":    {Script: dockerScript, Env: map[string]string{"VERB": "stop", "NAME": "app"}},
		"pod:/app.yaml": {Script: stopPodScript, Env: map[string]string{"MANIFEST": "/app.yaml"}},
		"nothing":       {Script: unitScript, Env: map[string]string{"VERB": "restart", "UNIT": "app"}},
	}
	for stopped, command := range stops {
		planned := kind.Change{Summary: "stop other", Work: []kind.Operation{command}}
		req := kind.Request{Own: &kind.OwnWork{Planned: []kind.Change{planned}}}
		for _, name := range []string{"app", "docker:app", "pod:/app.yaml", "other"} {
			if got := stoppedByPlan(req, Named(name)); got != (name == stopped) {
				t.Errorf("after a stop of %s, %s is stopped = %t", stopped, name, got)
			}
		}
	}
}
