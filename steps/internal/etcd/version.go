package etcd

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// A cluster works at the lowest release series among its members. Once all have the next, its version rises by itself,
// and each member changes its storage so that the old program cannot open it.

// statuses returns those of the members that answer, by host.
func (c Cluster) statuses(ctx context.Context, from kind.Reader) (map[string]etcdapi.Status, errorsByHost) {
	var mu sync.Mutex
	all := map[string]etcdapi.Status{}
	down := c.present(from).each(func(m Member) error {
		status, err := c.status(ctx, from, m)
		mu.Lock()
		defer mu.Unlock()
		if err == nil {
			all[m.Host] = status
		}
		return err
	})
	return all, down
}

// clusterSeries asks a member, on its peer port, which series the cluster works at.
func (m Member) clusterSeries(ctx context.Context, from kind.Reader) (string, error) {
	host := from.Other(m.Host)
	config, err := m.peerTLS(ctx, host)
	if err != nil {
		return "", err
	}
	var urls []string
	err = new(Routes).with(ctx, from, m, dial.Timeout, func(ctx context.Context, c client) error {
		listed, err := c.listed(ctx, m.ID)
		if err == nil {
			urls = listed.PeerURLs
		}
		return err
	})
	if err != nil {
		return "", err
	}
	_, body, err := dial.Get(ctx, host, config, strings.TrimSuffix(urls[0], "/")+"/version", nil)
	var versions struct{ EtcdCluster string }
	if err == nil {
		err = json.Unmarshal([]byte(body), &versions)
	}
	return releaseOf(versions.EtcdCluster).series(), err
}

// Downgrade is the temporary step that lets a rollback put a member's old program back.
type Downgrade struct {
	Cluster
	Version string `arg:"version,required" doc:"Version that the member had before the upgrade."`

	through Member
	enable  bool
}

// DowngradeKind defines the step "etcd_downgrade".
func DowngradeKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_downgrade",
		Step:  &Downgrade{Cluster: Cluster{Routes: routes}},
		Scope: kind.Resource,
		Summary: "Lowers the cluster version if it has risen, and waits until the member's old binary can open its " +
			"data. Acts only in a rollback, as a temporary step.",
		Example: memberExample + `
step "etcd_downgrade" "downgrade" {
  hosts     = group.etcd[0]
  temporary = true
  members   = data.member
  version   = data.member[host.name].version
}
`,
	}
}

var (
	_ kind.Applier  = (*Downgrade)(nil)
	_ kind.Preparer = (*Downgrade)(nil)
	_ kind.Volatile = (*Downgrade)(nil)
)

// ChangesByItself implements kind.Volatile.
func (*Downgrade) ChangesByItself() {}

// Prepares implements kind.Preparer.
func (*Downgrade) Prepares() {}

// Plan implements kind.Step.
func (d *Downgrade) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if !req.RollingBack || req.Direction == kind.Rollback {
		return change, nil
	}
	d.enable = false
	old := releaseOf(d.Version).series()
	change.Summary = "lower the cluster's version to " + old
	statuses, down := d.statuses(ctx, req.Host)
	if len(statuses) == 0 {
		return change, nil // there is no telling, and the old program itself refuses data that it cannot read
	}
	own, answers := statuses[req.Subject]
	if answers && releaseOf(own.Version).series() == old {
		return change, nil
	}
	d.through = d.Members[slices.Min(slices.Collect(maps.Keys(statuses)))]
	series, err := d.through.clusterSeries(ctx, req.Host)
	if err != nil {
		return change, err
	}
	// While a member is old, away or holding it back, the version cannot rise.
	held := len(statuses) < len(d.Members)
	for _, status := range statuses {
		held = held || releaseOf(status.Version).series() == old || status.IsDowngrading()
	}
	switch {
	case held && series == old:
		change.Pending = answers && own.StorageVersion != "" && releaseOf(own.StorageVersion).series() != old
		return change, nil
	case old == "3.4":
		return change, kind.Permanent(errors.New("every member has run 3.5, and etcd has no downgrade to 3.4. " +
			"Go on with: migrate resume --forward"))
	case len(statuses) < len(d.Members):
		return change, fmt.Errorf("etcd lowers the cluster's version only while every member answers. "+
			"Bring them all back on the new release first. %w", down.err())
	}
	change.Pending = true
	d.enable = !own.IsDowngrading()
	return change, nil
}

// Apply implements kind.Applier. etcd refuses until the version has risen, which takes it some seconds.
func (d *Downgrade) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if !d.enable {
		return nil
	}
	return d.with(ctx, host.Reader, d.through, 2*dial.Timeout, func(ctx context.Context, c client) error {
		err := c.Downgrade(ctx, releaseOf(d.Version).series())
		switch {
		case err == nil, etcdapi.Refused(err, etcdapi.Downgrading):
			return nil
		case etcdapi.IsDenial(err):
			return failure("starting the downgrade", err)
		}
		return kind.TryAgain(failure("starting the downgrade", err))
	})
}

// ClusterVersion is the step that has a cluster work at its members' new release. There is nothing to undo.
type ClusterVersion struct {
	Cluster
	Version string `arg:"version,required" doc:"New etcd version of the members."`

	cancelThrough string // a host, if a rollback has left a downgrade
}

// ClusterVersionKind defines the step "etcd_cluster_version".
func ClusterVersionKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_cluster_version",
		Step:  &ClusterVersion{Cluster: Cluster{Routes: routes}},
		Scope: kind.Resource,
		Summary: "Waits until the cluster version matches the members' new version, and cancels any downgrade that " +
			"prevents this.",
		Example: memberExample + `
step "etcd_cluster_version" "raise" {
  hosts   = group.etcd[0]
  members = data.member
  version = "3.6.11"
}
`,
	}
}

var (
	_ kind.Applier  = (*ClusterVersion)(nil)
	_ kind.Volatile = (*ClusterVersion)(nil)
)

// ChangesByItself implements kind.Volatile.
func (*ClusterVersion) ChangesByItself() {}

// Plan implements kind.Step.
func (v *ClusterVersion) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	if req.Direction == kind.Rollback {
		return change, nil
	}
	v.cancelThrough = ""
	wanted := releaseOf(v.Version).series()
	change.Summary = "wait until the cluster's version is " + wanted
	statuses, down := v.statuses(ctx, req.Host)
	if err := down.err(); err != nil {
		return change, err
	}
	for _, host := range slices.Sorted(maps.Keys(statuses)) {
		series, err := v.Members[host].clusterSeries(ctx, req.Host)
		if err != nil {
			return change, err
		}
		if statuses[host].IsDowngrading() {
			v.cancelThrough = host
		}
		change.Pending = change.Pending || series != wanted || v.cancelThrough == host
	}
	return change, nil
}

// Apply implements kind.Applier.
func (v *ClusterVersion) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	through, cancels := v.Members[v.cancelThrough]
	if !cancels {
		return nil
	}
	return v.with(ctx, host.Reader, through, 2*dial.Timeout, func(ctx context.Context, c client) error {
		return outcome("cancelling the downgrade", c.CancelDowngrade(ctx))
	})
}
