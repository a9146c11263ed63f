package kube

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/kind"
)

const pod = `{"metadata": {"name": "a"}, "spec": {"replicas": 9007199254740993, "containers": [{"name": "c", ` +
	`"image": "old", "args": ["x"]}]}}`

func TestAPatchIsUndoneFieldByField(t *testing.T) {
	set := jsonMap{
		`metadata.annotations["a.b/c"]`:                 []byte(`"1"`),
		`spec.containers["name=c"].env["name=A"].value`: []byte(`"a"`),
		`spec.containers[0].env["name=B"].value`:        []byte(`"b"`),
		`spec.containers[0].args`:                       []byte(`null`),
		`spec.containers[0].image`:                      []byte(`"old"`),
	}
	patched, changes, err := patch([]byte(pod), set)
	const want = `{"metadata": {"name": "a", "annotations": {"a.b/c": "1"}}, "spec": {"replicas": 9007199254740993,
		"containers": [{"name": "c", "image": "old", "env": [{"name": "A", "value": "a"}, {"name": "B", "value": "b"}]}]}}`
	if err != nil || len(changes) != 4 || !equal(patched, []byte(want)) {
		t.Fatalf("%d changes give %s: %v", len(changes), patched, err)
	}
	if _, again, err := patch(patched, set); len(again) > 0 || err != nil {
		t.Errorf("a second patch changes %v: %v", again, err)
	}
	journalled, _ := json.Marshal(changes)
	if err := json.Unmarshal(journalled, &changes); err != nil {
		t.Fatal(err)
	}

	for name, c := range map[string]struct{ key, value, want string }{
		"nobody else":   {"metadata.name", `"a"`, pod},
		"another field": {"spec.containers[0].image", `"new"`, strings.Replace(pod, "old", "new", 1)},
		"another item": {
			`spec.containers[0].env["name=C"].value`, `"c"`,
			strings.Replace(pod, `"args"`, `"env": [{"name": "C", "value": "c"}], "args"`, 1),
		},
		"the same field": {`spec.containers[0].env["name=A"].value`, `"theirs"`, ""},
	} {
		theirs, _, _ := patch(patched, jsonMap{c.key: []byte(c.value)})
		restored, _, err := unpatch(theirs, changes, "it", false)
		if c.want == "" {
			if !errors.As(err, new(*kind.ConflictError)) {
				t.Errorf("%s: no conflict: %v", name, err)
			}
			c.want = pod
			restored, _, err = unpatch(theirs, changes, "it", true)
		}
		_, again, _ := unpatch(restored, changes, "it", false)
		if err != nil || !equal(restored, []byte(c.want)) ||
			len(again) > 0 {
			t.Errorf("%s: got %s: %v", name, restored, err)
		}
	}
}

func TestAKeyThatDoesNotFitIsRefused(t *testing.T) {
	for key, advice := range map[string]string{
		"spec.containers.image":    "does not fit",
		"spec.containers[1].image": "no item 1",
		"spec..a":                  "is not the key",
		"metadata.name.a":          "does not fit",
	} {
		_, _, err := patch([]byte(pod), jsonMap{key: []byte("1")})
		if err == nil ||
			!strings.Contains(err.Error(), advice) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
