package etcd

import (
	"fmt"
	"io/fs"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
)

// A Layout is where a member's settings are kept.
type Layout string

// Env and Args use Debian's unit on a real host, and a likeness of it at UnitFile on loopback.
const (
	Env   Layout = "env"   // ETCD_* variables in EnvironmentFile
	Args  Layout = "args"  // flags in DAEMON_ARGS in EnvironmentFile
	Flags Layout = "flags" // flags in UnitFile, on continued lines, as both --a=b and --a b
	YAML  Layout = "yaml"  // ConfigFile, which UnitFile names with --config-file

	// These have the files, names and certificates that an installer makes.
	OpenShift Layout = "openshift"
	Kubespray Layout = "kubespray"
	RKE       Layout = "rke" // needs Config.Binary
)

type file struct {
	path    string
	content []byte
	mode    fs.FileMode
}

type setting struct{ flag, value string }

// settings are a member's, grouped by the YAML section that holds them.
type settings struct {
	identity  []setting
	urls      []setting
	clientTLS []setting
	peerTLS   []setting // without their "peer-"
}

func (c *Cluster) settings(h *lab.Host) settings {
	listen := h.Public
	if c.config.Wildcard {
		listen = netip.IPv4Unspecified()
	}
	listenClient := URL(listen, ClientPort)
	if h.Real() && !c.config.Wildcard && !c.config.NoLoopback {
		listenClient += "," + URL(localhost(), ClientPort)
	}
	var members []string
	for _, member := range c.Hosts {
		members = append(members, member.Name+"="+URL(member.Public, PeerPort))
	}
	security := func(name string) []setting {
		return []setting{
			{"cert-file", h.Path(PKIDir + "/" + name + ".crt")},
			{"key-file", h.Path(PKIDir + "/" + name + ".key")},
			{"trusted-ca-file", h.Path(PKIDir + "/ca.crt")},
			{"client-cert-auth", "true"},
		}
	}
	s := settings{
		identity: []setting{{"name", h.Name}, {"data-dir", h.Path(DataDir)}},
		urls: []setting{
			{"listen-client-urls", listenClient},
			{"advertise-client-urls", URL(h.Public, ClientPort)},
			{"listen-peer-urls", URL(listen, PeerPort)},
			{"initial-advertise-peer-urls", URL(h.Public, PeerPort)},
			{"initial-cluster", strings.Join(members, ",")},
			{"initial-cluster-state", "new"},
			{"initial-cluster-token", "lab"},
		},
		clientTLS: security("server"),
		peerTLS:   security("peer"),
	}
	if c.config.Settings != nil {
		s.change(c.config.Settings(h))
	}
	return s
}

func (s *settings) change(own map[string]string) {
	for _, flag := range slices.Sorted(maps.Keys(own)) {
		list, name := &s.urls, flag
		if rest, isPeers := strings.CutPrefix(flag, "peer-"); isPeers {
			list, name = &s.peerTLS, rest
		} else if slices.ContainsFunc(s.clientTLS, func(one setting) bool { return one.flag == flag }) {
			list = &s.clientTLS
		}
		*list = slices.DeleteFunc(*list, func(one setting) bool { return one.flag == name })
		if own[flag] != "" {
			*list = append(*list, setting{name, own[flag]})
		}
	}
}

// URL is how etcd names an address and port.
func URL(address netip.Addr, port uint16) string {
	return "https://" + netip.AddrPortFrom(address, port).String()
}

func localhost() netip.Addr { return netip.AddrFrom4([4]byte{127, 0, 0, 1}) }

// network is every setting but the identity, by its flag's name.
func (s settings) network() []setting {
	list := slices.Concat(s.urls, s.clientTLS)
	for _, peer := range s.peerTLS {
		list = append(list, setting{"peer-" + peer.flag, peer.value})
	}
	return list
}

func (l Layout) files(h *lab.Host, s settings) ([]file, error) {
	const header = "# Settings of this etcd member.\n"
	all := slices.Concat(s.identity, s.network())
	if l.inContainer() {
		return l.containerFiles(all), nil
	}
	switch l {
	case Env:
		return debianFiles(h, header+variables(all)), nil
	case Args:
		// Debian's unit sets the identity by variables, and etcd refuses a flag that repeats a variable.
		arguments := strings.Join(flags(s.network()), " ")
		return debianFiles(h, header+variables(s.identity)+`DAEMON_ARGS="`+arguments+"\"\n"), nil
	case Flags:
		return []file{unit(h, "", "\\\n  "+strings.Join(flags(all), " \\\n  "))}, nil
	case YAML:
		text := header + keys("", s.identity) + keys("", s.urls) +
			"\nclient-transport-security:\n" + keys("  ", s.clientTLS)
		if peer := keys("  ", s.peerTLS); peer != "" { // etcd refuses an empty section
			text += "\npeer-transport-security:\n" + peer
		}
		return []file{{ConfigFile, []byte(text), 0o644}, unit(h, "", "--config-file "+h.Path(ConfigFile))}, nil
	}
	return nil, fmt.Errorf("there is no layout %q: choose %s, %s, %s or %s", l, Env, Args, Flags, YAML)
}

func debianFiles(h *lab.Host, environment string) []file {
	files := []file{{EnvironmentFile, []byte(environment), 0o644}}
	if h.Real() {
		return files
	}
	return append(files,
		unit(h, "Environment=DAEMON_ARGS=\nEnvironmentFile=-"+h.Path(EnvironmentFile)+"\n", "$DAEMON_ARGS"))
}

func unit(h *lab.Host, service, arguments string) file {
	if h.Real() {
		service += "User=etcd\nRestart=on-failure\n"
	}
	return file{UnitFile, fmt.Appendf(nil, `[Unit]
Description=etcd
After=network.target

[Service]
Type=notify
%sExecStart=%s %s

[Install]
WantedBy=multi-user.target
`, service, h.Path(Program), arguments), 0o644}
}

func variables(settings []setting) string {
	var text strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&text, "ETCD_%s=%q\n", strings.ToUpper(strings.ReplaceAll(s.flag, "-", "_")), s.value)
	}
	return text.String()
}

// flags mixes the two spellings. A boolean flag has only one.
func flags(settings []setting) []string {
	var list []string
	for i, s := range settings {
		separator := "="
		if i%3 == 0 && s.value != "true" && s.value != "false" {
			separator = " "
		}
		list = append(list, "--"+s.flag+separator+s.value)
	}
	return list
}

func keys(indent string, settings []setting) string {
	var text strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&text, "%s%s: %s\n", indent, s.flag, s.value)
	}
	return text.String()
}
