package engine

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
)

func withDigest(content []byte) []byte {
	encoded, _ := json.Marshal(json.RawMessage(content)) // what is not JSON is refused whatever its digest
	return []byte(`{"format":"` + planFormat + `","version":1,"digest":"` + digestOfBytes(encoded) + `","content":` + string(content) + `}`)
}

// FuzzPlanFile requires that any file is refused, or is a plan that can be saved again and not edited afterwards.
// Content also gets a right digest, so that it is read.
func FuzzPlanFile(f *testing.F) {
	seed := []byte(`{"plan":{"playbook":"p&q","items":[{"block":"step.a","host":"n1"}]},"setup":{"sources":{"":{"origin":"p","files":[{"name":"p","text":""}]}},"inventory":[{"name":"n1"}]}}`)
	if _, err := decodePlan(withDigest(seed)); err != nil {
		f.Fatal("the seed is refused, so nothing is tested:", err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, file := range [][]byte{content, withDigest(content)} {
			plan, err := decodePlan(file)
			if err != nil {
				continue
			}
			saved, err := plan.Encode()
			if again, refusal := decodePlan(saved); err != nil || refusal != nil || again.Digest != plan.Digest {
				t.Fatalf("it does not come back from being saved: %v, %v", err, refusal)
			}
			edited := bytes.Replace(saved, []byte(`"content": {`), []byte(`"content": {"after": ["run"],`), 1)
			if _, refusal := decodePlan(edited); refusal == nil {
				t.Fatalf("an edit goes unnoticed: %s", edited)
			}
		}
	})
}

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
	if _, err := replay("journal", bytes.Split(seed, []byte("\n"))); err != nil {
		f.Fatal("the seed is refused, so nothing is tested:", err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, text []byte) {
		lines := bytes.Split(text, []byte("\n"))
		if _, err := replay("journal", lines); err != nil {
			return
		}
		after := func(more ...string) *Status {
			for _, line := range more {
				lines = append(lines, []byte(line))
			}
			h, err := replay("journal", lines)
			if err != nil {
				t.Fatalf("after %s: %v", more, err)
			}
			return h.status(false)
		}
		lists := func(effects ...[]Effect) bool {
			return slices.ContainsFunc(slices.Concat(effects...), func(e Effect) bool { return e.Place == Place{Block: "step.a", Host: "n1"} })
		}

		status := after(`{"type":"session","goal":{"direction":"forward"}}`, `{"type":"lock","hosts":["n1"]}`,
			`{"type":"intent","block":"step.a","host":"n1","direction":"forward","change":{"pending":true},"result":{}}`)
		if status.State != Interrupted || !slices.Contains(status.Locked, "n1") || !lists(status.HalfDone) || lists(status.Changes) {
			t.Fatalf("killed after an intent: %+v", status)
		}
		status = after(`{"type":"done","block":"step.a","host":"n1","direction":"forward","result":{"changed":true}}`)
		if lists(status.HalfDone, status.Owed) || !lists(status.Changes, status.LeftBehind) {
			t.Fatalf("after the change: %+v", status)
		}
		status = after(`{"type":"done","block":"step.a","host":"n1","direction":"rollback","result":{}}`,
			`{"type":"end","ending":{"state":"rolled-back","released":true}}`)
		if status.State != RolledBack || len(status.Locked) > 0 || lists(status.Changes, status.HalfDone) {
			t.Fatalf("after the rollback: %+v", status)
		}
	})
}
