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

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Doctor is the data that says what is wrong with a cluster, in whatever state that is.
type Doctor struct {
	Ward
	Clients   []string `arg:"clients" doc:"Other hosts to look from."`
	Inventory string   `arg:"inventory" doc:"The inventory, as a cure should name it."`

	diagnosis.Diagnosis `out:"diagnosis" doc:"What doctor prints."`
}

// Read implements engine.Data.
func (d *Doctor) Read(ctx context.Context, req engine.Request) error {
	d.Diagnosis = diagnosis.Diagnosis{Members: []diagnosis.Member{}, Probes: []diagnosis.Probe{}, Findings: []diagnosis.Finding{}, Examined: []diagnosis.Examined{}}
	all := d.survey(ctx, req.Host)
	patients := examined(all)
	if len(patients) == 0 {
		return cmp.Or(unexaminedErrors(all), errors.New("the group etcd has no hosts"))
	}
	for _, p := range all {
		if p.unexamined != nil {
			d.cannotExamine(p.Host, p.unexamined)
		}
	}
	d.probe(ctx, patients)
	for _, p := range patients {
		if err := errors.Join(d.member(ctx, p, patients), p.readClock(ctx, p.host, nil)); err != nil {
			d.cannotExamine(p.Host, err)
		} else {
			d.examined(p.Host, "etcd's process, listeners, certificates, registered URLs and clock, and its connections to its peers")
		}
	}
	for _, host := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(d.Clients, slices.Collect(maps.Keys(d.Overrides)))))) {
		if slices.ContainsFunc(all, func(p *patient) bool { return p.Host == host && p.unexamined != nil }) {
			continue
		}
		if err := d.client(ctx, req.Host.Other(host), patients); err != nil {
			d.cannotExamine(host, err)
		} else {
			d.examined(host, "where the names of etcd lead")
		}
	}
	d.clocks(patients)
	d.unexplained(ctx, patients)
	// These come last, because they explain no symptom of today.
	for _, p := range patients {
		found, err := daemon.Findings(ctx, p.host, daemon.Named(p.Unit))
		d.Findings = append(d.Findings, found...)
		if err != nil {
			d.cannotExamine(p.Host, err)
		} else {
			d.examined(p.Host, "what a restart of etcd would bring in")
		}
	}
	return nil
}

func (d *Doctor) add(f diagnosis.Finding) { d.Findings = append(d.Findings, f) }

func (d *Doctor) examined(host, what string) {
	d.Examined = append(d.Examined, diagnosis.Examined{Host: host, What: what})
}

func (d *Doctor) cannotExamine(host string, err error) {
	d.add(diagnosis.Finding{Kind: "unexamined", Host: host, Evidence: err.Error(), Cause: "What is wrong there is not known. Mend that, and look again.", Cure: "migrate doctor -i " + d.Inventory})
}

func (d *Doctor) probe(ctx context.Context, patients []*patient) {
	var asks []func() error
	for _, from := range patients {
		for _, to := range patients {
			if from != to {
				d.Probes = append(d.Probes, diagnosis.Probe{From: from.Host, To: to.Host})
				asks = append(asks, func() error { return from.knockOn(ctx, from.host, to.PeerURLs...) })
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

func (d *Doctor) member(ctx context.Context, p *patient, patients []*patient) error {
	m := diagnosis.Member{
		Host: p.Host, Name: p.Name, ID: p.ID, Version: p.Version, State: "serves", Settings: p.Settings,
		PeerURLs: []string{}, ClientURLs: []string{}, Listeners: []string{}, Certificates: []diagnosis.Certificate{},
	}
	if p.registered {
		m.PeerURLs, m.ClientURLs = append(m.PeerURLs, p.PeerURLs...), append(m.ClientURLs, p.ClientURLs...)
	}
	if p.in.stopped == nil && p.silent == nil {
		p.silent = new(Routes).serves(ctx, p.host, p.Member, dial.Patience)
	}
	if p.in.stopped != nil {
		m.State = "stopped"
	} else if p.silent != nil {
		m.State = "runs, but does not serve"
	}
	for _, listener := range p.listening.listening {
		m.Listeners = append(m.Listeners, listener.String())
	}
	for _, port := range [][3]string{{"client", p.CertFile, p.ClientAddress}, {"peer", p.PeerCertFile, p.PeerAddress}} {
		if port[1] != "" {
			m.Certificates = append(m.Certificates, d.certificate(ctx, p, port[0], port[1], port[2]))
		}
	}
	d.Members = append(d.Members, m)

	repairs, err := p.repairs(ctx, patients, time.Duration(RenewalMargin))
	for _, path := range slices.Sorted(maps.Keys(repairs)) {
		for _, f := range repairs[path].findings {
			if f.Cure = "migrate apply etcd-repair-certs -i " + d.Inventory; repairs[path].CAKey == "" {
				f.Cure += " --var ca_key_file=PATH"
			}
			d.add(f)
		}
	}
	return errors.Join(err, d.authority(ctx, p), d.ports(ctx, p), d.registration(ctx, p, patients))
}

func (d *Doctor) certificate(ctx context.Context, p *patient, port, path, address string) diagnosis.Certificate {
	leaf := p.leaves[path]
	c := diagnosis.Certificate{
		Port: port, Path: path, SANs: append([]string{}, pki.SANs(leaf)...), Usages: append([]string{}, pki.Usages(leaf)...),
		Expires: leaf.NotAfter.UTC().Format(time.DateOnly), Serial: leaf.SerialNumber.Text(16),
	}
	// Until it has first had a quorum, a member leaves a handshake on its client port hanging.
	if p.in.stopped != nil || (port == "client" && p.Version == "" && strings.Contains(p.silent.Error(), context.DeadlineExceeded.Error())) {
		return c
	}
	chain, err := dial.Served(ctx, p.host, address, nil)
	if err != nil {
		return c
	}
	if c.ServedSerial = chain[0].SerialNumber.Text(16); !chain[0].Equal(leaf) {
		d.add(diagnosis.Finding{
			Kind: "stale-certificate", Host: p.Host, Evidence: fmt.Sprintf("%s serves serial %s, and %s has serial %s.", address, c.ServedSerial, path, c.Serial),
			Cause: "The process still has the old file, as happens with a mounted file or an old release. Restart one member at a time.",
			Cure:  p.advice().Restart, CureHost: p.Host,
		})
	}
	return c
}

func (d *Doctor) authority(ctx context.Context, p *patient) error {
	for _, path := range slices.Compact([]string{p.in.path("trusted-ca-file"), p.PeerTrustedCAFile}) {
		if path == "" {
			continue
		}
		bundle, err := dial.Certificates(ctx, p.host, path)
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
			d.add(diagnosis.Finding{
				Kind: "expiry", Warning: left > 0, Host: p.Host, Evidence: fmt.Sprintf("The CA %s ends on %s.", path, end.UTC().Format(time.DateOnly)),
				Cause: "No certificate is accepted beyond its CA's end. Sign the CA again with its own key, and give every member and client the result.",
				Cure:  fmt.Sprintf("openssl x509 -in %s -signkey CA_KEY -days 3650 -out renewed.crt", shell.Word(path)), CureHost: p.Host,
			})
		}
	}
	return nil
}

// registration finds a peer URL that the cluster has for a running member, and that the member does not listen on.
func (d *Doctor) registration(ctx context.Context, p *patient, patients []*patient) error {
	if p.in.stopped != nil || !p.registered {
		return nil
	}
	for _, url := range p.PeerURLs {
		// Behind NAT the address is not the host's own, and works all the same.
		works := func(probe diagnosis.Probe) bool { return probe.To == p.Host && probe.Error == "" }
		if dead, _, err := deadEnds(ctx, p.host, url); err != nil || len(dead) == 0 || slices.ContainsFunc(d.Probes, works) {
			if err != nil {
				return err
			}
			continue
		}
		via := patients[max(0, slices.IndexFunc(patients, func(other *patient) bool { return other != p && other.Version != "" }))]
		d.add(diagnosis.Finding{
			Kind: "dead-url", Host: p.Host, Evidence: fmt.Sprintf("The cluster has it at %s, and it listens on %s.", url, strings.Join(p.ListenPeerURLs, ", ")),
			Cause: "A member's settings do not change its registered URL after its first start. Updating that needs a quorum; without one, listen on the old address again.",
			Cure:  via.etcdctl() + " member update " + p.ID + " --peer-urls=" + shell.Word(cmp.Or(p.Settings["initial-advertise-peer-urls"], p.ListenPeerURL)), CureHost: via.Host,
		})
	}
	return nil
}

func (p *patient) etcdctl() string {
	command := "ETCDCTL_API=3 etcdctl --endpoints=" + shell.Word(cmp.Or(append(slices.Clone(p.ClientURLs), p.ListenClientURL)...))
	for _, flag := range [][2]string{{"cacert", p.Certificates[p.CertFile].CACert}, {"cert", p.ClientCert}, {"key", p.ClientKey}} {
		if flag[1] != "" {
			command += " --" + flag[0] + "=" + shell.Word(flag[1])
		}
	}
	return command
}

func (d *Doctor) clocks(patients []*patient) {
	const mostSkew = 5
	var offsets []float64
	for _, p := range patients {
		offsets = append(offsets, p.ClockOffset)
	}
	// Of two that disagree, the one that is nearer to the controller is taken to be right.
	offsets = append(offsets, 0)
	usual := slices.Sorted(slices.Values(offsets))[len(offsets)/2]
	if len(patients) == 1 {
		return
	}
	for _, p := range patients {
		if skew := p.ClockOffset - usual; math.Abs(skew) > mostSkew && slices.Max(offsets[:len(patients)])-slices.Min(offsets[:len(patients)]) > mostSkew {
			d.add(diagnosis.Finding{
				Kind: "clock-skew", Host: p.Host, Evidence: fmt.Sprintf("Its clock is %+.0f s from the others'.", skew),
				Cause: "Leases end at the wrong time, and new certificates may not be valid yet.", Cure: "timedatectl set-ntp true", CureHost: p.Host,
			})
		}
	}
}

// unexplained reports the symptoms that no finding accounts for.
func (d *Doctor) unexplained(ctx context.Context, patients []*patient) {
	explained := func(hosts ...string) bool {
		return slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return !f.Warning && slices.Contains(hosts, f.Host) })
	}
	for _, p := range patients {
		if p.in.stopped != nil && !slices.ContainsFunc(d.Findings, func(f diagnosis.Finding) bool { return f.Host == p.Host && f.Kind == "port-clash" }) {
			d.add(diagnosis.Finding{Kind: "stopped", Host: p.Host, Evidence: p.in.stopped.Error() + ".", Cause: "Cure any other finding on this host first. Its log says why it ended: " + p.advice().Log, Cure: p.advice().Start, CureHost: p.Host})
		}
	}
	for _, probe := range d.Probes {
		if probe.Error != "" && !explained(probe.From, probe.To) {
			d.add(diagnosis.Finding{Kind: "unreachable-peer", Host: probe.From, Evidence: probe.Error, Cause: "The certificates are in order, so look at the route and the firewalls.", Cure: "nft list ruleset", CureHost: probe.To})
		}
	}
	d.quorum(ctx, patients)
	for _, p := range patients {
		if p.silent != nil && !d.HasFault() {
			d.add(diagnosis.Finding{Kind: "not-serving", Host: p.Host, Evidence: p.silent.Error(), Cause: "Nothing that doctor knows accounts for it.", Cure: p.advice().Log, CureHost: p.Host})
		}
	}
}

func (p *patient) advice() daemon.Advice { return daemon.Named(p.Unit).Advice() }
