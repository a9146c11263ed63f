package web

import (
	"encoding/json"
	"testing"
)

func TestHolds(t *testing.T) {
	t.Parallel()
	const whole = `{"n": 1.0, "list": [{"a": 1, "b": 2}, {"a": 1}], "text": "1"}`
	for part, want := range map[string]bool{
		`{}`:                                       true,
		`{"n": 1, "missing": null}`:                true,
		`{"list": [{"a": 1}, {"b": 2}]}`:           true,
		`{"list": [{"b": 2}, {"b": 2}]}`:           false,
		`{"list": [{"a": 1}, {"a": 1}, {"a": 1}]}`: false,
		`{"text": 1}`:                              false,
		`{"n": null}`:                              false,
		`{"missing": false}`:                       false,
		`[]`:                                       false,
	} {
		if got := holds(json.RawMessage(whole), json.RawMessage(part)); got != want {
			t.Errorf("%s: got %t", part, got)
		}
	}
}
