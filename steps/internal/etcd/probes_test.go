package etcd

import (
	"testing"

	"github.com/migrate/migrate/steps/internal/daemon"
)

func TestWhichHostsAProbeNames(t *testing.T) {
	for probe, want := range map[string]string{
		"{exec: {command: [sh, -ec, 'etcdctl --endpoints=https://[2001:db8::1]:2379 get foo']}}": "[2001:db8::1]",
		"{exec: {command: [etcdctl, --endpoints, 'https://203.0.113.1:2379', cluster-health]}}":  "[203.0.113.1]",

		"{tcpSocket: {host: 203.0.113.1, port: 2381}}":     "[203.0.113.1]",
		"{httpGet: {host: 203.0.113.1, port: 2379}}":       "[203.0.113.1]",
		"{httpGet: {host: 203.0.113.1, port: 2381}}":       "[]", // which follows the listener for metrics
		"{httpGet: {host: 203.0.113.1, port: probe-port}}": "[]",
	} {
		pod := &daemon.Container{Text: []byte("spec: {containers: [{livenessProbe: " + probe + "}]}")}
		printsAs(t, probe, probedHosts(pod, []string{"http://203.0.113.1:2381"}), want)
	}
}
