package etcd

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

func probeNames() []string { return []string{"livenessProbe", "readinessProbe", "startupProbe"} }

var urlInCommand = regexp.MustCompile(`https?://(\[[^\]]+\]|[\w.-]+):\d+`)

// probedHosts returns those that a pod's probes name, less those that followMetrics sees to. c may be nil.
func probedHosts(c *daemon.Container, metrics []string) (hosts []string) {
	if c == nil {
		return nil
	}
	for _, probe := range probeNames() {
		key := "spec.containers[0]." + probe
		words, _ := edit.ReadYAMLList(c.Text, key+".exec.command") // what is no pod has none
		for _, match := range urlInCommand.FindAllStringSubmatch(strings.Join(words, " "), -1) {
			hosts = withNew(hosts, strings.Trim(match[1], "[]"))
		}
		for _, action := range []string{".httpGet", ".tcpSocket"} {
			host, _, _ := edit.ReadYAML(c.Text, key+action+".host")
			port, _, _ := edit.ReadYAML(c.Text, key+action+".port")
			number, err := strconv.Atoi(port)
			forMetrics := len(metrics) > 0 && (err != nil || slices.Contains(ports(metrics), uint16(number)))
			if host != "" && (action != ".httpGet" || !forMetrics) {
				hosts = withNew(hosts, host)
			}
		}
	}
	return hosts
}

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
	for _, probe := range probeNames() {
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
