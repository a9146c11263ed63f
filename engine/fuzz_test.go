package engine

import (
	"bytes"
	"encoding/json"
	"testing"
)

// FuzzPlanFile requires that any file is refused, or is a plan that can be saved again. Content also gets a right digest, so that it is read.
func FuzzPlanFile(f *testing.F) {
	f.Add([]byte(`{"plan":{"playbook":"p&q","items":[{"block":"step.a","host":"n1"}]},"setup":{"sources":{"":{"origin":"p","files":[{"name":"p","text":""}]}},"inventory":[{"name":"n1"}]}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		files := [][]byte{content}
		if encoded, err := json.Marshal(json.RawMessage(content)); err == nil {
			files = append(files, []byte(`{"format":"`+planFormat+`","version":1,"digest":"`+digestOfBytes(encoded)+`","content":`+string(content)+`}`))
		}
		for _, file := range files {
			plan, err := decodePlan(file)
			if err != nil {
				continue
			}
			saved, err := plan.Encode()
			if again, refusal := decodePlan(saved); err != nil || refusal != nil || again.Digest != plan.Digest {
				t.Fatalf("it does not come back from being saved: %v, %v", err, refusal)
			}
		}
	})
}

// FuzzRecords requires that any records, which a checksum does not make sensible, are refused or add up to a status.
func FuzzRecords(f *testing.F) {
	f.Add([]byte(`{"type":"begin","header":{"version":1,"run":"r"},"setup":{}}
{"type":"session","goal":{"direction":"forward"}}
{"type":"lock","hosts":["n1"]}
{"type":"intent","block":"step.a","host":"n1","direction":"forward","change":{"pending":true},"result":{}}
{"type":"done","block":"step.a","host":"n1","direction":"forward","result":{"changed":true}}
{"type":"result","block":"data.b","result":{}}
{"type":"reach","block":"checkpoint.c","label":"c"}
{"type":"end","ending":{"state":"done"}}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		if h, err := replay("journal", bytes.Split(text, []byte("\n"))); err == nil && h.status(false).Run != h.header.Run {
			t.Fatal("the status is that of another run")
		}
	})
}
