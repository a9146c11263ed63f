package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// Recovery is the data that works out how to found a cluster anew on the hosts that are left, and from what.
type Recovery struct {
	MemberOverrides
	Snapshot       string `arg:"snapshot" doc:"Snapshot file to restore: HOST:PATH, or a path on the controller. Without one, the data comes from a surviving member."`
	SkipHashCheck  bool   `arg:"skip_hash_check" doc:"Whether to accept a snapshot with no integrity hash at its end, such as a copy of member/snap/db."`
	Survivor       string `arg:"survivor" doc:"Host to recover from, instead of the one with the latest log."`
	EvenWithQuorum bool   `arg:"even_with_quorum" doc:"Whether to accept a cluster that still has a quorum."`

	Addresses map[string]string `arg:"addresses" doc:"Address of each host, used to check that etcd is not running on the lost hosts."`

	Members        map[string]Member       `out:"members,volatile" doc:"Members of the new cluster, by host. They have no IDs."`
	Hosts          map[string]RecoveryHost `out:"hosts" doc:"Details of each host: unit, drop_ins (the unit's drop-in directory), data_dir, program, peer_urls and client_urls."`
	InitialCluster []string                `out:"initial_cluster" doc:"Initial cluster: HOST=URL for each member of the new cluster."`
	Gone           []string                `out:"gone" doc:"Names of the lost hosts."`

	SourceHost string   `out:"source_host" doc:"Host of the chosen surviving member, or of the snapshot."`
	Rivals     []string `out:"rivals" doc:"Other hosts whose logs were compared with the chosen survivor's."`
	SourcePath string   `out:"source_path" doc:"Path of the snapshot. Empty if the source is a surviving member."`
	SHA256     string   `out:"sha256" doc:"SHA-256 of the snapshot. Empty if the source is a surviving member."`
	Size       int64    `out:"size,volatile" doc:"Size of the source, in bytes."`
	Source     string   `out:"source,volatile" doc:"Description of which source was chosen, and why."`
	Loss       string   `out:"loss,volatile" doc:"Description of how much data may be lost."`

	all    []*memberStatus
	listed []listedMember
}

// RecoveryHost is what the steps of a recovery need to know of one host.
type RecoveryHost struct {
	Unit       string   `json:"unit"`
	DropIns    string   `json:"drop_ins"` // the folder for the operator's own, or empty for a container
	DataDir    string   `json:"data_dir"`
	Program    string   `json:"program"`
	PeerURLs   []string `json:"peer_urls"`
	ClientURLs []string `json:"client_urls"`
}

// RecoveryKind defines the data "etcd_recovery".
func RecoveryKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_recovery",
		Data: &Recovery{},
		Summary: "Works out how to rebuild a cluster on the hosts that are not lost, from the best surviving member " +
			"or a snapshot. Fails if the cluster has a quorum, or if a member that would be left out is still running.",
		Example: recoveryExample,
	}
}

const recoveryExample = `data "etcd_recovery" "recovery" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}
`

// Read implements kind.Data.
func (r *Recovery) Read(ctx context.Context, req kind.Request) error {
	r.all = r.survey(ctx, req.Host)
	r.Rivals = []string{}
	r.Gone = append([]string{}, r.lost(req.Host)...)
	if err := unexaminedErrors(r.all); err != nil {
		return fmt.Errorf("%w\nFix that. To go without a host for good, name it with --lost", err)
	}
	if len(r.all) == 0 {
		return errors.New("every host of the group etcd is lost. " +
			"Set etcd up on new ones, put those in the group, and restore a snapshot there")
	}
	r.listed, _ = listMembers(ctx, r.all)
	if err := r.describeHosts(ctx); err != nil {
		return err
	}
	if err := cmp.Or(r.requireNoQuorum(ctx), r.requireOthersGone(ctx)); err != nil {
		return err
	}
	logs := r.readLogs(ctx)
	if r.Snapshot == "" {
		return r.chooseSurvivor(logs)
	}
	if r.Survivor != "" {
		return errors.New("there is one source at a time. Give either snapshot or survivor")
	}
	return r.examineSnapshot(ctx, req.Host, logs)
}

func (r *Recovery) describeHosts(ctx context.Context) error {
	r.Members = map[string]Member{}
	r.Hosts = map[string]RecoveryHost{}
	found := errorsByHost{}
	for _, m := range r.all {
		if err := m.fitForRecovery(ctx); err != nil {
			found[m.Host] = err
			continue
		}
		own := RecoveryHost{
			Unit:       m.Unit,
			DataDir:    m.in.path("data-dir"),
			Program:    m.in.program(),
			PeerURLs:   m.workingPeerURLs(r.listed),
			ClientURLs: slices.Concat(m.ClientURLs, m.ListenClientURLs),
		}
		if m.in.Container == nil {
			var err error
			own.DropIns, err = systemd.DropInFolder(ctx, m.host, m.Unit)
			if err != nil {
				found[m.Host] = err
			}
		}
		for _, url := range own.PeerURLs {
			r.InitialCluster = append(r.InitialCluster, m.Host+"="+url) // at its start, a member tells its own name
		}
		member := m.Member
		member.ID = ""
		member.ClusterID = ""
		r.Members[m.Host] = member
		r.Hosts[m.Host] = own
	}
	return found.err()
}

func (m *memberStatus) fitForRecovery(ctx context.Context) error {
	dataDir := m.in.path("data-dir")
	switch {
	case !path.IsAbs(dataDir) || computed(dataDir):
		return fmt.Errorf("cannot tell where etcd keeps its data. %s", overrideHint("data_dir"))
	case m.in.value("wal-dir") != "":
		return errors.New("etcd has a wal-dir, which a recovery does not support. " +
			"Stop it, move that directory into the data directory as member/wal, and take the setting out")
	}
	return m.readIdentity(ctx, m.host, m.in) // without which a quorum would go unnoticed
}

// program is the word of the command line that is etcd itself.
func (in *installation) program() string {
	i := slices.IndexFunc(in.args, func(word string) bool { return strings.HasPrefix(path.Base(word), "etcd") })
	if i < 0 || strings.HasPrefix(in.args[i], "-") {
		return "etcd"
	}
	return in.args[i]
}

// workingPeerURLs prefers those that the cluster has for the member, unless it no longer listens there.
func (m *memberStatus) workingPeerURLs(listed []listedMember) []string {
	choices := [][]string{m.PeerURLs, splitList(m.Settings["initial-advertise-peer-urls"])}
	for _, member := range listed {
		if member.among([]*memberStatus{m}) != nil {
			choices[0] = member.PeerURLs
		}
	}
	var listening sockets
	for _, e := range endpoints(m.ListenPeerURLs) {
		listening.listening = append(listening.listening, e.address)
	}
	// Another address than the host's own is taken to be forwarded to it.
	unserved := func(e endpoint) bool {
		return slices.Contains(m.addresses, e.address.Addr().String()) && !listening.covers(e.address)
	}
	for _, urls := range choices {
		if len(urls) > 0 && !slices.ContainsFunc(endpoints(urls), unserved) {
			return urls
		}
	}
	return []string{m.ListenPeerURL}
}

func (r *Recovery) requireNoQuorum(ctx context.Context) error {
	cluster := Cluster{Members: r.Members, Routes: new(Routes)}
	down := cluster.each(func(m Member) error { return cluster.serves(ctx, r.all[0].host, m, dial.Timeout) })
	serving := slices.DeleteFunc(cluster.hosts(), func(host string) bool { return down[host] != nil })
	if len(serving) == 0 || r.EvenWithQuorum {
		return nil
	}
	return fmt.Errorf("the cluster has a quorum, and serves on %s. A dead member is replaced with etcd-join-member.\n"+
		"To put other data in place of what it has now, add: --var even_with_quorum=true", strings.Join(serving, ", "))
}

// requireOthersGone refuses to leave out members that may go on as the old cluster.
func (r *Recovery) requireOthersGone(ctx context.Context) error {
	others := unplaced(r.listed, r.all)
	if _, rest := placeOnLost(others, r.Gone); len(others) > len(r.Gone) {
		return fmt.Errorf("the cluster has the member %s, which is on no host of the group etcd. "+
			"Add its host. If that is gone for good, name it with --lost", rest[0])
	}
	if len(r.listed) == 0 {
		others = r.presumedPeers()
	}
	var probes errgroup.Group
	for _, other := range others {
		probes.Go(func() error {
			if !other.listens(ctx, r.all[0].host) {
				return nil
			}
			return fmt.Errorf("the member %s at %s still runs, and could go on as a second cluster. "+
				"Stop it or switch its host off, or let it take part", other.Name, strings.Join(other.PeerURLs, ", "))
		})
	}
	return probes.Wait()
}

// presumedPeers is where the other members may be, when no survivor runs to say so.
func (r *Recovery) presumedPeers() []listedMember {
	var peers []listedMember
	for _, m := range r.all {
		peers = append(peers, m.initialPeers(r.all)...)
	}
	own, _ := parseEndpoint(r.all[0].ListenPeerURL)
	for _, host := range r.Gone {
		address := cmp.Or(r.Addresses[host], host)
		ip, _ := netip.ParseAddr(address)
		isSurvivor := slices.ContainsFunc(r.all, func(m *memberStatus) bool { return m.has(address) })
		if !isSurvivor && !isLocalhost(ip) && address != "localhost" { // as for a forwarded SSH port
			url := "https://" + net.JoinHostPort(address, strconv.Itoa(int(own.address.Port())))
			peers = append(peers, listedMember{Name: host, PeerURLs: []string{url}})
		}
	}
	return peers
}

// initialPeers is what the settings say of the other members. It may be out of date.
func (m *memberStatus) initialPeers(all []*memberStatus) []listedMember {
	var peers []listedMember
	for _, pair := range splitList(m.Settings["initial-cluster"]) {
		name, url, _ := strings.Cut(pair, "=")
		if !slices.ContainsFunc(all, func(other *memberStatus) bool { return other.has(hostOf(url)) }) {
			peers = append(peers, listedMember{Name: name, PeerURLs: []string{url}})
		}
	}
	return peers
}
