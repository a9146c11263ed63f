package edit

import (
	"encoding/json"
	"testing"
)

func inDocument(document string) editor {
	return func(src []byte, e Edits) ([]byte, []Change, error) {
		var d Document
		if err := json.Unmarshal([]byte(document), &d); err != nil {
			return nil, nil, err
		}
		return YAMLDocument(src, d, e)
	}
}

func TestYAMLDocuments(t *testing.T) {
	runExamples(t, inDocument(`1`), []example{
		{"position", setting("a", 2), "# note\n---\na: 1\n---\n# empty\n--- # two\na: «1→2»\n---\na: 1"},
		{"new key", setting("b.c", 2), "a: 1\n---\na: |\n  ---\n«→b:\n  c: 2\n»...\n---\na: 1\n"},
		{"directive", setting("a", 2), "a: 1\n...\n%YAML 1.1\n---\na: «1→2»\n"},
		{"on the marker's line", setting("a", 2), "--- {a: 1}\n--- {a: «1→2»}\n"},
		{"JSON", setting("a", "x"), "{}\n---\n{\"a\": «1→\"x\"»}\n"},
	})
	for _, document := range []string{`{"kind": "B", "m.n": 1}`, `{"kind": "B", "m": {"n": "1"}}`} {
		runExamples(t, inDocument(document), []example{
			{"fields", adding("l", "x"), "kind: B\n---\nkind: B\nm: {n: 1}\n«→l:\n  - x\n»---\nm: {n: 1}\n"},
		})
	}
	runRefusals(t, inDocument(`{"kind": "B"}`), []refusal{
		{setting("a", 1), "kind: B\n---\nkind: B\n", "lines 1 and 2 both match"},
		{setting("a", 1), "kind: secret\n", "no document matches, of 1"},
		{setting("kind", "C"), "kind: B\n", "would not be found again"},
		{setting("a", 1), "a: 1\n---\nkind: B\na: 1\na: secret\n", "lines 4 and 5 both have"},
		{setting("a", 1), "kind: B\n---\n\na: b: secret\n", "line 4"},
	})
	for _, document := range []string{`-1`, `0.5`, `{}`, `"B"`, `[0]`, `{"a": null}`, `{"a": [1]}`} {
		runRefusals(t, inDocument(document), []refusal{{setting("a", 1), "a: 1\n", "give the document's position"}})
	}
}
