package playbook

import "testing"

func TestASentenceStandsOnce(t *testing.T) {
	for _, c := range []struct{ said, text, want string }{
		{"", "As\nwritten.\n", "As\nwritten.\n"},
		{"None.", "", "None."},
		{"None. Pods stay.", "None. Clients reconnect.", "None. Pods stay. Clients reconnect."},
		{"Clients\nreconnect.\n", "Clients reconnect. Pods stay.", "Clients\nreconnect.\nPods stay."},
		{"None for etcd 3.5.", "None for etcd 3.6.", "None for etcd 3.5. None for etcd 3.6."},
		{"Some wait, e.g. jobs.", "Some wait, e.g. pods.", "Some wait, e.g. jobs. Some wait, e.g. pods."},
		{"A is away", "n1 waits.", "A is away. n1 waits."},
		{"A is away. n1 waits. n2 waits.", "n1 waits.", "A is away. n1 waits. n2 waits."},
	} {
		if got := withNewSentences(c.said, c.text); got != c.want {
			t.Errorf("%q and %q make %q, want %q", c.said, c.text, got, c.want)
		}
	}
}
