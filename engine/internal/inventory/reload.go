package inventory

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

// WithVars returns inv with all that newer says of the same hosts, except their groups.
func (inv Inventory) WithVars(newer Inventory) Inventory {
	result, replacements := slices.Clone(inv), newer.byName()
	for i, host := range inv {
		if replacement, ok := replacements[host.Name]; ok {
			replacement.Groups = host.Groups
			replacement.Ranks = host.Ranks
			result[i] = replacement
		}
	}
	return result
}

// Differences says in sentences where newer has other vars or groups than the run that has inv. It shows no value.
func (inv Inventory) Differences(newer Inventory, uses Uses) (sentences []string) {
	var vars, groups []string
	replacements := newer.byName()
	for _, host := range inv {
		other, ok := replacements[host.Name]
		if !ok {
			continue
		}
		if names := host.differingVars(other, uses); len(names) > 0 {
			vars = append(vars, fmt.Sprintf("%s (%s)", host.Name, strings.Join(names, ", ")))
		}
		if slices.ContainsFunc(other.Groups, func(group string) bool { return !slices.Contains(host.Groups, group) }) {
			groups = append(groups, host.Name)
		}
	}
	if len(vars) > 0 {
		sentences = append(sentences, "the inventory's vars differ from the run's for "+someOf(vars)+
			". The run keeps its own. To take the new ones, add --reload")
	}
	if len(groups) > 0 {
		sentences = append(sentences, "the inventory's groups differ from the run's for "+someOf(groups)+
			". The run keeps its own")
	}
	return sentences
}

func (h Host) differingVars(other Host, uses Uses) []string {
	ours, theirs := h.Vars.AsValueMap(), other.Vars.AsValueMap()
	names := slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		return (!uses.all && !uses.names[name]) || slices.Contains(h.Omitted, name) ||
			asJSON(ours[name]) == asJSON(theirs[name])
	})
}

// asJSON is how a var is stored, where a list and a tuple are one.
func asJSON(value cty.Value) string {
	if value == cty.NilVal {
		return ""
	}
	encoded, _ := json.Marshal(ctyjson.SimpleJSONValue{Value: value}) // it has been, or will be, stored so
	return string(encoded)
}

func someOf(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
