package steps

import (
	"testing"

	"github.com/migrate/migrate/engine"
)

// That the examples validate is tested with the reference, which shows them all.
func TestExamplesAreTidy(t *testing.T) {
	t.Parallel()
	for _, k := range All() {
		formatted, err := engine.Format("example.hcl", []byte(k.Example))
		if err != nil {
			t.Errorf("the example of %s does not parse: %v", k.Name, err)
		} else if string(formatted) != k.Example {
			t.Errorf("the example of %s should be laid out as:\n%s", k.Name, formatted)
		}
	}
}
