package etcd

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
)

// Install is the step that gives a joiner the unit, the settings and the CA of
// a member, with its own name and URLs. They tell etcd to join, so that it can never found a cluster.
type Install struct {
	Member         Member            `arg:"member,required" doc:"The joining member, from the members of an etcd_join block."`
	Like           string            `arg:"like_host,required" doc:"Host of the existing member to copy."`
	Override       Override          `arg:"override" doc:"Overrides for the member that is copied."`
	InitialCluster []string          `arg:"initial_cluster,required" doc:"Initial cluster: NAME=URL for each member."`
	Renames        map[string]string `arg:"renames" doc:"New paths of files that the settings refer to, by old path."`
}

// InstallKind defines the step "etcd_install".
func InstallKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_install",
		Step:    &Install{},
		Scope:   kind.Files,
		Summary: "Copies an existing member's unit, settings and CA to a joining member, without starting it.",
		Example: joinExample + `
step "etcd_install" "install" {
  hosts           = group.joining
  member          = data.join.members[host.name]
  like_host       = data.join.model
  initial_cluster = ["cp1=https://10.0.0.11:2380", "cp2=https://10.0.0.12:2380"]
}
`,
	}
}

// Plan implements kind.Step.
func (i *Install) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() (edits []files.Edit, err error) {
		model := req.Host.Other(i.Like)
		in, err := inspectInstallation(ctx, model, i.Override)
		if err != nil {
			return nil, err
		}
		addresses, err := addressesOf(ctx, model)
		if err != nil {
			return nil, err
		}
		if err := in.readCompanions(ctx, model); err != nil {
			return nil, err
		}
		if err := i.adapt(in, addresses); err != nil {
			return nil, err
		}
		var personal []files.Edit // those that give the joiner its own settings
		names := slices.AppendSeq(in.commonFiles(), maps.Keys(in.contents))
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			if name == "" || name == in.Name {
				continue
			}
			theirs, err := model.ReadFile(ctx, name)
			if err != nil {
				return nil, err
			}
			own, err := req.Host.ReadFile(ctx, name)
			if err != nil {
				return nil, err
			}
			write := files.Edit{
				Old:     own,
				Content: theirs.Content,
				Mode:    &theirs.Mode,
				Remove:  !theirs.Exists,
				Private: theirs.Private,
			}
			if theirs.Exists {
				write.Owner, err = ownerOf(ctx, model, in.Name, name)
				if err != nil {
					return nil, err
				}
			}
			if adapted, ok := in.contents[name]; ok {
				write.Content = adapted
			}
			edits = append(edits, write)
			if !bytes.Equal(write.Content, theirs.Content) && !bytes.Equal(write.Content, own.Content) {
				personal = append(personal, write)
			}
		}
		if err := refusePackaged(ctx, req, personal, i.Like); err != nil {
			return nil, err
		}
		if in.Container == nil {
			return edits, nil
		}
		idle, err := req.Host.ReadFile(ctx, in.Container.Idle)
		return append(edits, files.Edit{Old: idle, Content: in.contents[in.Name], Mode: new(uint32(0o600))}), err
	})
}

// commonFiles are those that the settings name, and that every member has the same of. Some names may be empty.
func (in *installation) commonFiles() (names []string) {
	for setting := range strings.FieldsSeq(
		"trusted-ca-file peer-trusted-ca-file client-crl-file peer-crl-file client-cert-file client-key-file") {
		names = append(names, in.path(setting))
	}
	for _, option := range splitList(in.value("auth-token")) {
		if name, file, _ := strings.Cut(option, "="); name == "pub-key" || name == "priv-key" {
			names = append(names, in.onHost(file))
		}
	}
	return names
}

func (in *installation) readCompanions(ctx context.Context, host kind.Reader) error {
	if in.Container == nil {
		return nil
	}
	for _, name := range in.Container.Companions {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		if _, known := in.contents[name]; file.Exists && !known {
			in.contents[name] = file.Content
		}
	}
	return nil
}

// ownerOf returns a file's owner as another host needs it. A unit runs as a user's name, and a container as a number.
func ownerOf(ctx context.Context, host kind.Reader, unit, path string) (string, error) {
	format := "%u:%g"
	if strings.HasSuffix(unit, ".service") {
		format = "%U:%G"
	}
	owner, err := host.Query(ctx, kind.Command{
		Script: `stat -L -c "$FORMAT" "$FILE"`,
		Env:    map[string]string{"FORMAT": format, "FILE": path},
	})
	return strings.TrimSpace(owner), err
}

// adapt rewrites the model's files. A setting that the model lacks goes beside one of its listeners.
func (i *Install) adapt(in *installation, addresses []netip.Addr) error {
	m := i.Member
	settings := map[string]string{
		"name": m.Name, "initial-cluster": strings.Join(i.InitialCluster, ","), "initial-cluster-state": "existing",
		"listen-peer-urls": m.ListenPeerURL, "initial-advertise-peer-urls": m.PeerURL,
		"listen-client-urls":    strings.Join(m.ListenClientURLs, ","),
		"advertise-client-urls": strings.Join(advertisedOf(m), ","),
	}
	for _, setting := range []string{"discovery", "discovery-srv", "discovery-token", "discovery-endpoints"} {
		if in.value(setting) != "" {
			settings[setting] = "" // etcd refuses it beside initial-cluster
		}
	}
	var swaps []string
	for _, name := range slices.Sorted(maps.Keys(i.Renames)) {
		swaps = append(swaps, "/"+name, "/"+i.Renames[name])
	}
	for _, e := range endpoints(splitList(in.value("initial-advertise-peer-urls") + "," +
		in.value("advertise-client-urls"))) {
		if address := e.address.Addr(); address.IsValid() && !isLocalhost(address) {
			addresses = append(addresses, address)
		}
	}
	readdress := readdresser(addresses, hostOf(m.PeerURL))
	for name, content := range in.contents {
		in.contents[name] = []byte(readdress(strings.NewReplacer(swaps...).Replace(string(content))))
	}
	// Two addresses of the model become one, and etcd cannot listen there twice.
	for _, setting := range sideSettings() {
		urls := splitList(readdress(in.value(setting)))
		if distinct := slices.Compact(slices.Sorted(slices.Values(urls))); len(distinct) < len(urls) {
			settings[setting] = strings.Join(distinct, ",")
		}
	}
	if forces, _ := strconv.ParseBool(in.value("force-new-cluster")); forces {
		return kind.Permanent(fmt.Errorf("%s runs with force-new-cluster, which a joiner must not inherit. "+
			"Take that out first", i.Like))
	}
	neighbour, found := in.source(peerListeners)
	if !found {
		neighbour, found = in.source(clientListeners)
	}
	if !found {
		return kind.Permanent(fmt.Errorf("cannot find where %s sets its listeners. %s", i.Like,
			overrideHint("environment_file")))
	}
	if in.launch != nil && in.config == "" && neighbour.Format != formatLiteral {
		neighbour = in.inLaunch() // a new flag could be taken for Docker's, and a variable of the unit is not passed in
	}
	for _, setting := range slices.Sorted(maps.Keys(settings)) {
		source, found := in.source(setting)
		// The package's own unit is left as it is, if an environment file overrides it.
		if !found || (source.Format == formatUnit && source.Variable != "" && !source.Flags &&
			neighbour.Format == formatEnv && !neighbour.Flags) {
			source = neighbour.beside(setting)
		}
		var err error
		in.contents[source.File], err = source.write(in.contents[source.File], setting, settings[setting])
		if err != nil {
			return fmt.Errorf("cannot set %s in a copy of %s: %w", setting, source.File, err)
		}
	}
	return nil
}

// advertisedOf returns a joiner's client listeners that are not on loopback.
func advertisedOf(m Member) []string {
	return slices.DeleteFunc(withNew([]string{m.ListenClientURL}, m.ListenClientURLs...), func(url string) bool {
		return hostOf(url) != hostOf(m.ListenClientURL)
	})
}

// hostMention is an IP address as the host of a URL, or of a pod's probe.
var hostMention = regexp.MustCompile(`(//|\bhost: ` +
	`*["']?)(\[[0-9A-Fa-f:.]+\]|[0-9A-Fa-f]*:[0-9A-Fa-f:.]*:[0-9A-Fa-f.]*|[\w.-]+)`)

// readdresser returns what puts a joiner's address wherever a text has one of the model's: for metrics, for etcdctl.
func readdresser(model []netip.Addr, joiner string) func(string) string {
	return func(text string) string {
		return hostMention.ReplaceAllStringFunc(text, func(mention string) string {
			parts := hostMention.FindStringSubmatch(mention)
			address, err := netip.ParseAddr(strings.Trim(parts[2], "[]"))
			switch {
			case err != nil || !slices.Contains(model, address.Unmap()):
				return mention
			case parts[1] == "//":
				return "//" + strings.TrimSuffix(net.JoinHostPort(joiner, ""), ":")
			}
			return parts[1] + joiner
		})
	}
}
