package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Doctor is the data that says what is wrong with a cluster, in whatever state that is.
type Doctor struct {
	MemberOverrides
	Clients   []string `arg:"clients" doc:"Other hosts to examine as clients of etcd."`
	Inventory string   `arg:"inventory" doc:"Inventory to name in suggested fix commands."`

	diagnosis.Diagnosis `out:"diagnosis" doc:"Diagnosis that migrate doctor prints."`

	gone    []string // the members' hosts that are lost
	unknown []string // and those that could not be examined
}

// DoctorKind defines the data "etcd_diagnosis".
func DoctorKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_diagnosis",
		Data:    &Doctor{Inventory: "INVENTORY"},
		Summary: "Diagnoses problems in an etcd cluster.",
		Example: `data "etcd_diagnosis" "diagnosis" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}
`,
	}
}

var _ kind.Volatile = (*Doctor)(nil)

// ChangesByItself implements kind.Volatile.
func (*Doctor) ChangesByItself() {}

// Read implements kind.Data.
func (d *Doctor) Read(ctx context.Context, req kind.Request) error {
	d.Diagnosis = diagnosis.Diagnosis{
		Members:  []diagnosis.Member{},
		Probes:   []diagnosis.Probe{},
		Findings: []diagnosis.Finding{},
		Examined: []diagnosis.Examined{},
	}
	all := d.survey(ctx, req.Host)
	embedded := func(m *memberStatus) bool { return errors.As(m.unexamined, new(embeddedError)) }
	all = slices.DeleteFunc(all, embedded)
	if len(all) == 0 && len(d.lost(req.Host)) < len(d.Overrides) {
		return nil // its servers are examined as those of RKE2 or K3s
	}
	members := examined(all)
	d.gone = d.lost(req.Host)
	if len(all) == 0 {
		return errors.New("the group etcd has no host that is not lost")
	}
	if len(members) == 0 { // then the cause is likely the same on all
		return fmt.Errorf("no member can be examined. On %s: %w", all[0].Host, all[0].unexamined)
	}
	for _, m := range all {
		if m.unexamined != nil {
			d.cannotExamine(m.Host, m.unexamined)
			d.unknown = append(d.unknown, m.Host)
		}
	}
	d.probe(ctx, members)
	for _, m := range members {
		if err := errors.Join(d.member(ctx, m, members), m.readClock(ctx, m.host, nil)); err != nil {
			d.cannotExamine(m.Host, err)
		} else {
			d.examined(m.Host,
				"etcd's process, listeners, certificates, registered URLs and clock, and its connections to its peers")
		}
	}
	for _, host := range slices.Compact(
		slices.Sorted(slices.Values(slices.Concat(d.Clients, slices.Collect(maps.Keys(d.Overrides)))))) {
		if slices.Contains(d.unknown, host) || req.Host.Other(host).Lost() {
			continue
		}
		if err := d.client(ctx, req.Host.Other(host), members); err != nil {
			d.cannotExamine(host, err)
		} else {
			d.examined(host, "where the names of etcd lead")
		}
	}
	d.clocks(members)
	for _, m := range members {
		d.pause(ctx, m)
	}
	cluster := d.oneCluster(ctx, members)
	d.alarms(cluster)
	d.sameData(ctx, req.Host, cluster)
	d.unexplained(ctx, cluster)
	// These come last, because they explain no symptom of today.
	for _, m := range cluster {
		d.offAtBoot(ctx, m)
	}
	d.mixedVersions(cluster)
	d.nearQuota(cluster)
	for _, m := range members {
		found, err := daemon.Findings(ctx, m.host, daemon.Named(m.Unit))
		d.Findings = append(d.Findings, found...)
		if err != nil {
			d.cannotExamine(m.Host, err)
		} else {
			d.examined(m.Host, "what a restart of etcd would bring in")
		}
	}
	d.withholdRestarts(members)
	return nil
}

func (d *Doctor) add(f diagnosis.Finding) { d.Findings = append(d.Findings, f) }

func (d *Doctor) examined(host, what string) {
	d.Examined = append(d.Examined, diagnosis.Examined{Host: host, What: what})
}

func (d *Doctor) cannotExamine(host string, err error) {
	d.add(diagnosis.Finding{
		Kind:     "unexamined",
		Host:     host,
		Evidence: err.Error(),
		Cause:    "What is wrong there is not known. Fix that, and look again.",
		Cure:     d.again(),
	})
}

func (d *Doctor) probe(ctx context.Context, members []*memberStatus) {
	var asks []func() error
	for _, from := range members {
		for _, to := range members {
			if from != to {
				d.Probes = append(d.Probes, diagnosis.Probe{From: from.Host, To: to.Host})
				asks = append(asks, func() error { return from.probePeer(ctx, from.host, to.PeerURLs...) })
			}
		}
	}
	var group sync.WaitGroup
	for i, ask := range asks {
		group.Go(func() {
			if err := ask(); err != nil {
				d.Probes[i].Error = err.Error()
			}
		})
	}
	group.Wait()
}

func (d *Doctor) member(ctx context.Context, m *memberStatus, members []*memberStatus) error {
	report := diagnosis.Member{
		Host: m.Host, Name: m.Name, ID: m.ID, Version: m.Version, State: "serves", Settings: m.Settings,
		PeerURLs: []string{}, ClientURLs: []string{}, Listeners: []string{}, Certificates: []diagnosis.Certificate{},
	}
	if m.registered {
		report.PeerURLs = append(report.PeerURLs, m.PeerURLs...)
		report.ClientURLs = append(report.ClientURLs, m.ClientURLs...)
	}
	if m.in.stopped == nil && m.noAnswer == nil {
		m.noAnswer = new(Routes).serves(ctx, m.host, m.Member, dial.Timeout)
	}
	if m.in.stopped != nil {
		report.State = "stopped"
	} else if m.noAnswer != nil {
		report.State = "runs, but does not serve"
	}
	for _, listener := range m.listening.listening {
		report.Listeners = append(report.Listeners, listener.String())
	}
	for _, port := range [][3]string{{"client", m.CertFile, m.ClientAddress}, {"peer", m.PeerCertFile, m.PeerAddress}} {
		if port[1] != "" {
			report.Certificates = append(report.Certificates, d.certificate(ctx, m, port[0], port[1], port[2]))
		}
	}
	d.Members = append(d.Members, report)

	repairs, err := m.repairs(ctx, members, time.Duration(RenewalMargin))
	for _, path := range slices.Sorted(maps.Keys(repairs)) {
		for _, f := range repairs[path].findings {
			f.Cure = "migrate apply etcd-repair-certs -i " + d.Inventory + d.lostFlags()
			switch ca := repairs[path].Certificate; {
			case ca.CAKey != "":
			case ca.LockedKey != "":
				f.Cause += " The CA's key, " + ca.LockedKey + ", is encrypted."
				f.Cure = "MIGRATE_VAR_ca_key_passphrase=PASSPHRASE " + f.Cure
			default:
				f.Cure += " --var ca_key_file=PATH"
			}
			d.add(f)
		}
	}
	return errors.Join(err, d.authority(ctx, m), d.ports(ctx, m), d.registration(ctx, m, members))
}

func (d *Doctor) certificate(ctx context.Context, m *memberStatus, port, path, address string) diagnosis.Certificate {
	leaf := m.leaves[path]
	c := diagnosis.Certificate{
		Port:    port,
		Path:    path,
		SANs:    append([]string{}, pki.SANs(leaf)...),
		Usages:  append([]string{}, pki.Usages(leaf)...),
		Expires: leaf.NotAfter.UTC().Format(time.DateOnly), Serial: leaf.SerialNumber.Text(16),
	}
	// Until it has first had a quorum, a member leaves a handshake on its client port hanging.
	if m.in.stopped != nil || (port == "client" && m.Version == "" &&
		strings.Contains(m.noAnswer.Error(), context.DeadlineExceeded.Error())) {
		return c
	}
	chain, err := dial.Served(ctx, m.host, address, nil)
	if err != nil {
		return c
	}
	c.ServedSerial = chain[0].SerialNumber.Text(16)
	if !chain[0].Equal(leaf) {
		d.add(diagnosis.Finding{
			Kind: "stale-certificate",
			Host: m.Host,
			Evidence: fmt.Sprintf("%s serves serial %s, and %s has serial %s.", address, c.ServedSerial,
				path, c.Serial),
			Cause: "The process still has the old file, as happens with a mounted file or an old release. " +
				"Restart one member at a time.",
			Cure: m.advice().Restart, CureHost: m.Host,
		})
	}
	return c
}

func (d *Doctor) authority(ctx context.Context, m *memberStatus) error {
	for _, path := range slices.Compact([]string{m.in.path("trusted-ca-file"), m.PeerTrustedCAFile}) {
		if path == "" {
			continue
		}
		bundle, err := dial.Certificates(ctx, m.host, path)
		if err != nil {
			return err
		}
		var end time.Time
		for _, ca := range bundle {
			if ca.NotAfter.After(end) {
				end = ca.NotAfter
			}
		}
		if left := time.Until(end); left < time.Duration(RenewalMargin) {
			f := diagnosis.Finding{
				Kind:     "expiry",
				Warning:  left > 0,
				Host:     m.Host,
				Evidence: fmt.Sprintf("The CA %s ends on %s.", path, end.UTC().Format(time.DateOnly)),
				Cause: "No certificate is accepted beyond its CA's end. Sign the CA again with its own key, " +
					"and give every member and client the result.",
				Cure: fmt.Sprintf("openssl x509 -in %s -signkey CA_KEY -days 3650 -out renewed.crt",
					shell.Word(path)),
				CureHost: m.Host,
			}
			if left > 0 {
				f.Cause = "No certificate is accepted beyond its CA's end, and a rotation needs a cluster that works."
				f.Cure = "migrate apply etcd-rotate-ca -i " + d.Inventory
				f.CureHost = ""
			}
			d.add(f)
		}
	}
	return nil
}

// registration finds a peer URL that the cluster has for a running member, and that the member does not listen on.
func (d *Doctor) registration(ctx context.Context, m *memberStatus, members []*memberStatus) error {
	if m.in.stopped != nil || !m.registered {
		return nil
	}
	for _, url := range m.PeerURLs {
		// Behind NAT the address is not the host's own, and works all the same.
		works := func(probe diagnosis.Probe) bool { return probe.To == m.Host && probe.Error == "" }
		dead, _, err := unreachableAddresses(ctx, m.host, url)
		if err != nil || len(dead) == 0 ||
			slices.ContainsFunc(d.Probes, works) {
			if err != nil {
				return err
			}
			continue
		}
		via := members[max(0, slices.IndexFunc(members, func(other *memberStatus) bool {
			return other != m && other.Version != ""
		}))]
		d.add(diagnosis.Finding{
			Kind: "dead-url",
			Host: m.Host,
			Evidence: fmt.Sprintf("The cluster has it at %s, and it listens on %s.", url,
				strings.Join(m.ListenPeerURLs, ", ")),
			Cause: "A member's settings do not change its registered URL after its first start. " +
				"Updating that needs a quorum; without one, listen on the old address again.",
			Cure: via.etcdctl() + " member update " + m.ID + " --peer-urls=" +
				shell.Word(cmp.Or(m.Settings["initial-advertise-peer-urls"], m.ListenPeerURL)),
			CureHost: via.Host,
		})
	}
	return nil
}

func (m *memberStatus) etcdctl() string {
	command := "ETCDCTL_API=3 etcdctl --endpoints=" +
		shell.Word(cmp.Or(append(slices.Clone(m.ClientURLs), m.ListenClientURL)...))
	for _, flag := range [][2]string{
		{"cacert", m.Certificates[m.CertFile].CACert},
		{"cert", m.ClientCert},
		{"key", m.ClientKey},
	} {
		if flag[1] != "" {
			command += " --" + flag[0] + "=" + shell.Word(flag[1])
		}
	}
	return command
}

func (d *Doctor) clocks(members []*memberStatus) {
	const mostSkew = 5
	var offsets []float64
	for _, m := range members {
		offsets = append(offsets, m.ClockOffset)
	}
	// Of two that disagree, the one that is nearer to the controller is taken to be right.
	offsets = append(offsets, 0)
	usual := slices.Sorted(slices.Values(offsets))[len(offsets)/2]
	if len(members) == 1 {
		return
	}
	for _, m := range members {
		skew := m.ClockOffset - usual
		if math.Abs(skew) > mostSkew &&
			slices.Max(offsets[:len(members)])-slices.Min(offsets[:len(members)]) > mostSkew {
			d.add(diagnosis.Finding{
				Kind: "clock-skew", Host: m.Host, Evidence: fmt.Sprintf("Its clock is %+.0f s from the others'.", skew),
				Cause:    "Leases end at the wrong time, and new certificates may not be valid yet.",
				Cure:     "timedatectl set-ntp true",
				CureHost: m.Host,
			})
		}
	}
}

func (m *memberStatus) advice() daemon.Advice { return daemon.Named(m.Unit).Advice() }
