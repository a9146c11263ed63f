package ansible

import (
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// These keep a few lines from filling the memory.
const (
	// MaxHosts is how many hosts an inventory may have, and how many its ranges may stand for.
	MaxHosts = 100_000
	// maxValues bounds the variables and groups of all hosts together.
	maxValues = 5_000_000
	// maxNesting bounds groups within groups, and Jinja that refers to Jinja.
	maxNesting = 100
	// bytesPerValue is how much text counts as one value.
	bytesPerValue = 100
)

// TooManyHosts is the error for more than MaxHosts.
func TooManyHosts(at hcl.Range) hcl.Diagnostics {
	return hcltext.Error(at, "Inventory too large",
		fmt.Sprintf("It has more than %d hosts. Use one with only the hosts that the migration needs.", MaxHosts))
}

// tally counts values before they are copied to a host, so that a refusal is quick.
type tally int

func (t *tally) add(values int, at hcl.Range) hcl.Diagnostics {
	*t += tally(values)
	if *t <= maxValues {
		return nil
	}
	return hcltext.Error(at, "Inventory too large",
		fmt.Sprintf("With this, the variables and groups of all hosts come to more than %d values. "+
			"Check the ranges, or use an inventory with only the hosts that the migration needs.", maxValues))
}

// sizeOf counts the parts of a value, and a long text as several.
func sizeOf(value cty.Value) (size int) {
	for _, part := range cty.DeepValues(value) {
		part, _ = part.Unmark()
		if part.Type() == cty.String && !part.IsNull() {
			size += len(part.AsString()) / bytesPerValue
		}
		size++
	}
	return size
}

func (vars Vars) size() (size int) {
	for _, v := range vars {
		size += v.size
	}
	return size
}
