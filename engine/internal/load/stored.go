package load

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/problem"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/internal/state"
)

// Stored returns the setup as a journal or a saved plan may hold it: without the defaults of sensitive variables, and
// without any variable, the playbook's or a host's, that has turned out to hold a secret.
func (l *Loader) Stored() state.Setup {
	stored := l.Setup.Clone()
	stored.Inventory = stored.Inventory.StripSecrets(l.Secrets.HeldBy)
	if stored.Inventory.HasSecrets() || stored.Inventory.HasPasswords() {
		stored.InventoryFile = cmp.Or(l.inventoryFile, stored.InventoryFile)
	}
	if l.Program.Playbook == nil {
		return stored
	}
	stored.Files = l.Program.Inputs.Files.Stored(stored.Sources, l.Secrets.MayBeInFile)
	var stripped []string
	stored.Sources, stripped = l.Program.WithoutSecretDefaults(stored.Sources)
	stored.Defaulted = sets.Union(stored.Defaulted, stripped...)
	for name, encoded := range stored.Variables {
		if value, err := ctyjson.Unmarshal(encoded, cty.DynamicPseudoType); err == nil && l.Secrets.HeldBy(value) {
			delete(stored.Variables, name)
			stored.Withheld = sets.Union(stored.Withheld, name)
		}
	}
	return stored
}

// Fingerprint gives the setup one for each secret that a later session of a run must be given again.
// Each is filed under the words that name it in an error.
func (l *Loader) Fingerprint(run string) {
	secrets := map[string][]byte{}
	add := func(name string, value cty.Value) {
		value, _ = value.UnmarkDeep()
		encoded, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // what has no JSON cannot be told apart
		secrets[name] = append(secrets[name], encoded...)
	}
	stored, root := l.Stored(), l.Program.Root
	e := l.Program.At(state.New()).Evaluator()
	for name, variable := range root.Variables {
		if variable.Sensitive || slices.Contains(stored.Withheld, name) {
			value, _ := e.Variable(root, variable) // Compile has refused a wrong one
			add("the variable "+name, value)
		}
	}
	uses := sync.OnceValue(l.usedVars)
	for i, host := range l.Setup.Inventory {
		for _, name := range stored.Inventory[i].Withheld {
			if uses().Names(name) {
				add("the hosts' var "+name, host.Vars.GetAttr(name))
			}
		}
	}
	l.Setup.Fingerprints = map[string]string{}
	for name, text := range secrets {
		l.Setup.Fingerprints[name] = digest.Fingerprint(run+" "+name, text)
	}
}

// requireSameSecrets refuses to go on with a secret other than the run's. Some hosts would get one, and some the other.
func requireSameSecrets(was, now map[string]string) error {
	var refusals []error
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] != now[name] {
			refusals = append(refusals, fmt.Errorf("the value of %s differs from the one that the run began with. "+
				"Give that one, or add --reload to change it", name))
		}
	}
	return problem.Join(refusals...)
}
