package inventory

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// all is the group that holds every host.
const all = "all"

// Members returns the names of each group's hosts, in the group's order.
func (inv Inventory) Members() map[string][]string {
	places := map[string][]int{all: nil}
	for i, host := range inv {
		for _, group := range slices.Compact(slices.Sorted(slices.Values(append([]string{all}, host.Groups...)))) {
			places[group] = append(places[group], i)
		}
	}
	members := map[string][]string{}
	for group, list := range places {
		slices.SortStableFunc(list, func(a, b int) int { return inv[a].Ranks[group] - inv[b].Ranks[group] })
		members[group] = make([]string, len(list))
		for i, place := range list {
			members[group][i] = inv[place].Name
		}
	}
	return members
}

// withGroups returns inv with exactly these members in these groups. Other groups stay.
func (inv Inventory) withGroups(members map[string][]string) Inventory {
	result, place := slices.Clone(inv), map[string]int{}
	for i, host := range inv {
		place[host.Name] = i
		result[i].Groups = slices.DeleteFunc(slices.Clone(host.Groups), func(group string) bool {
			return members[group] != nil
		})
		result[i].Ranks = maps.Clone(host.Ranks)
		maps.DeleteFunc(result[i].Ranks, func(group string, _ int) bool { return members[group] != nil })
	}
	for _, group := range slices.Sorted(maps.Keys(members)) {
		inOrder := slices.IsSortedFunc(members[group], func(a, b string) int { return place[a] - place[b] })
		for rank, name := range members[group] {
			host := &result[place[name]]
			host.Groups = append(host.Groups, group)
			if inOrder {
				continue
			}
			if host.Ranks == nil {
				host.Ranks = map[string]int{}
			}
			host.Ranks[group] = rank
		}
	}
	return result
}

// Regroup makes each group that mapping names hold the hosts of some of the inventory's own, and no others.
func (inv Inventory) Regroup(mapping map[string][]string) (Inventory, error) {
	if len(mapping) == 0 {
		return inv, nil
	}
	own, members := inv.Members(), map[string][]string{}
	for _, group := range slices.Sorted(maps.Keys(mapping)) {
		flag := fmt.Sprintf("--group %s=%s", group, strings.Join(mapping[group], ","))
		if group == all {
			return nil, fmt.Errorf("%s: all holds every host, and cannot be changed. "+
				"The playbook's group comes before the =, and yours after it", flag)
		}
		seen := map[string]bool{}
		for _, source := range mapping[group] {
			if own[source] == nil && slices.Contains(own[all], source) {
				own[source] = []string{source}
			}
			if own[source] == nil {
				return nil, fmt.Errorf("%s: no host of the inventory is in the group %q. "+
					"The playbook's group comes before the =, and yours after it.%s",
					flag, source, hcltext.Suggest(source, slices.Collect(maps.Keys(own))))
			}
			for _, name := range own[source] {
				if !seen[name] {
					members[group] = append(members[group], name)
					seen[name] = true
				}
			}
		}
	}
	return inv.withGroups(members), nil
}
