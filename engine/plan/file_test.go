package plan

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/migrate/migrate/engine/internal/digest"
)

func withDigest(content []byte) []byte {
	encoded, _ := json.Marshal(json.RawMessage(content)) // what is not JSON is refused whatever its digest
	return []byte(`{"format":"` + fileType + `","version":1,"digest":"` + digest.OfBytes(encoded) + `","content":` +
		string(content) + `}`)
}

// FuzzPlanFile requires that any file is refused, or is a plan that can be saved again and not edited afterwards.
// Content also gets a right digest, so that it is read.
func FuzzPlanFile(f *testing.F) {
	seed := []byte(`{"plan":{"playbook":"p&q","items":[{"block":"step.a",` +
		`"host":"n1"}]},"setup":{"sources":{"":{"origin":"p","files":[{"name":"p",` +
		`"text":""}]}},"inventory":[{"name":"n1"}]}}`)
	if _, err := decode(withDigest(seed)); err != nil {
		f.Fatal("the seed is refused, so nothing is tested:", err)
	}
	f.Add(seed)
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, file := range [][]byte{content, withDigest(content)} {
			plan, err := decode(file)
			if err != nil {
				continue
			}
			saved, err := plan.Encode()
			if again, refusal := decode(saved); err != nil || refusal != nil || again.Digest != plan.Digest {
				t.Fatalf("it does not come back from being saved: %v, %v", err, refusal)
			}
			edited := bytes.Replace(saved, []byte(`"content": {`), []byte(`"content": {"after": ["run"],`), 1)
			if _, refusal := decode(edited); refusal == nil {
				t.Fatalf("an edit goes unnoticed: %s", edited)
			}
		}
	})
}
