package state

import (
	"bytes"
	"slices"
	"testing"
)

// FuzzRecords requires that any records, which a checksum does not make sensible, are refused or can be gone on from:
// nothing in them hides a lock, an intent or a change that is journalled after them.
func FuzzRecords(f *testing.F) {
	seed := []byte(`{"type":"begin","header":{"version":1,"run":"r"},"setup":{}}
{"type":"session","goal":{"direction":"forward"}}
{"type":"lock","hosts":["n1"]}
{"type":"intent","block":"step.a","host":"n1","direction":"forward","change":{"pending":true},"result":{}}
{"type":"done","block":"step.a","host":"n1","direction":"forward","result":{"changed":true}}
{"type":"result","block":"data.b","result":{}}
{"type":"reach","block":"checkpoint.c","label":"c"}
{"type":"end","ending":{"state":"done"}}`)
	if _, err := Replay("journal", bytes.Split(seed, []byte("\n"))); err != nil {
		f.Fatal("the seed is refused, so nothing is tested:", err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := bytes.Split(text, []byte("\n"))
		if _, err := Replay("journal", lines); err != nil {
			return
		}
		after := func(more ...string) *Status {
			for _, line := range more {
				lines = append(lines, []byte(line))
			}
			h, err := Replay("journal", lines)
			if err != nil {
				t.Fatalf("after %s: %v", more, err)
			}
			return h.Status(false)
		}
		lists := func(effects ...[]Effect) bool {
			return slices.ContainsFunc(slices.Concat(effects...), func(e Effect) bool {
				return e.Place == Place{Block: "step.a", Host: "n1"}
			})
		}

		status := after(`{"type":"session","goal":{"direction":"forward"}}`, `{"type":"lock","hosts":["n1"]}`,
			`{"type":"intent","block":"step.a","host":"n1","direction":"forward",`+
				`"change":{"pending":true},"result":{}}`)
		if status.State != Interrupted || !slices.Contains(status.Locked, "n1") || !lists(status.HalfDone) ||
			lists(status.Changes) {
			t.Fatalf("killed after an intent: %+v", status)
		}
		status = after(`{"type":"done","block":"step.a","host":"n1","direction":"forward","result":{"changed":true}}`)
		if lists(status.HalfDone, status.PendingRestarts) || !lists(status.Changes, status.LeftBehind) {
			t.Fatalf("after the change: %+v", status)
		}
		status = after(`{"type":"done","block":"step.a","host":"n1","direction":"rollback","result":{}}`,
			`{"type":"end","ending":{"state":"rolled-back","released":true}}`)
		if status.State != RolledBack || len(status.Locked) > 0 || lists(status.Changes, status.HalfDone) {
			t.Fatalf("after the rollback: %+v", status)
		}
	})
}
