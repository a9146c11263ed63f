package etcd

import "testing"

func TestLinearizable(t *testing.T) {
	first := call{value: "a", write: true, from: 1, to: 2}
	second := call{value: "b", write: true, from: 3, to: 4}
	unanswered := call{value: "b", write: true, from: 3, to: 4, unanswered: true}
	oldRead := call{value: "a", from: 5, to: 6}
	newRead := call{value: "b", from: 7, to: 8}
	staleRead := call{value: "a", from: 9, to: 10}
	for name, c := range map[string]struct {
		calls []call
		sound bool
	}{
		"a read sees the last write":            {[]call{first, second, newRead}, true},
		"an acknowledged write is lost":         {[]call{first, second, oldRead}, false},
		"a write with no answer never lands":    {[]call{first, unanswered, oldRead}, true},
		"a write with no answer lands late":     {[]call{first, unanswered, oldRead, newRead}, true},
		"a write that was read is lost again":   {[]call{first, unanswered, newRead, staleRead}, false},
		"a read sees a value that nobody wrote": {[]call{first, newRead}, false},
	} {
		if _, err := linearizable(c.calls); (err == nil) != c.sound {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
