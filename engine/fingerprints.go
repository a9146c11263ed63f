package engine

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/go-multierror"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// fingerprints has one for each secret that a later session must be given again, by the words that name it in an error.
func (s *session) fingerprints() map[string]string {
	secrets := map[string][]byte{}
	add := func(name string, value cty.Value) {
		value, _ = value.UnmarkDeep()
		encoded, _ := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON() // what has no JSON cannot be told apart
		secrets[name] = append(secrets[name], encoded...)
	}
	stored, root := s.stored(), s.playbook.Root
	e := s.walk(live, goal{}).evaluator()
	for name, variable := range root.Variables {
		if variable.Sensitive || slices.Contains(stored.Withheld, name) {
			value, _ := e.Variable(root, variable) // compile has refused a wrong one
			add("the variable "+name, value)
		}
	}
	uses := s.usedVars()
	for i, host := range s.setup.Inventory {
		for _, name := range stored.Inventory[i].Withheld {
			if uses.Names(name) {
				add("the hosts' var "+name, host.Vars.GetAttr(name))
			}
		}
	}
	all := map[string]string{}
	for name, secret := range secrets {
		all[name] = fingerprintOf(s.run+" "+name, secret)
	}
	return all
}

// sameSecrets refuses to go on with a secret other than the run's, unless it mayChange. Some hosts would get one, and some the other.
func (s *session) sameSecrets(mayChange bool) error {
	if s.run == noRun {
		return nil
	}
	was, now := s.setup.Fingerprints, s.fingerprints()
	s.setup.Fingerprints = now
	if mayChange {
		s.reload = &reload{newSecrets: was != nil && !maps.Equal(was, now)}
	}
	var all *multierror.Error
	for _, name := range slices.Sorted(maps.Keys(was)) {
		if was[name] != now[name] && !mayChange {
			all = multierror.Append(all, fmt.Errorf("the value of %s differs from the one that the run began with. "+
				"Give that one, or add --reload to change it", name))
		}
	}
	return all.ErrorOrNil()
}
