package etcd

import (
	"encoding/json"
	"slices"

	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// followMetrics points a pod's probes at a metrics listener that stays, if theirs goes.
// The kubelet would otherwise keep killing the member.
func followMetrics(file *files.Edit, before, after []string) error {
	onHost := func(host string) func(string) bool {
		return func(url string) bool { return hostOf(url) == host }
	}
	isWildcard := func(e endpoint) bool { return e.address.Addr().IsUnspecified() }
	covers := func(urls []string, host string) bool {
		return slices.ContainsFunc(urls, onHost(host)) || slices.ContainsFunc(endpoints(urls), isWildcard)
	}
	edits := edit.Edits{Set: map[string]json.RawMessage{}}
	for _, probe := range []string{"livenessProbe", "readinessProbe", "startupProbe"} {
		key := "spec.containers[0]." + probe + ".httpGet.host"
		host, _, _ := edit.ReadYAML(file.Content, key) // the file parses
		if host != "" && covers(before, host) && !covers(after, host) {
			edits.Set[key], _ = json.Marshal(hostOf(after[0])) // a string always has a JSON form
		}
	}
	if len(edits.Set) == 0 {
		return nil
	}
	content, keys, err := edit.YAML(file.Content, edits)
	file.Content = content
	file.Keys = append(file.Keys, keys...)
	return err
}
