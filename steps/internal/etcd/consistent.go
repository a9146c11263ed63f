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
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// Consistent is the check that the members are one cluster with the same data. They need no IDs.
type Consistent struct{ Cluster }

// ConsistentKind defines the check "etcd_consistent".
func ConsistentKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_consistent",
		Check: &Consistent{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when every member answers a linearizable read, all are in one cluster, and their data has " +
			"the same hash. Each member reads its whole database to compute the hash.",
		Example: memberExample + `
check "etcd_consistent" "consistent" {
  via     = "local"
  members = data.member
}
`,
	}
}

// Check implements kind.Check.
func (c *Consistent) Check(ctx context.Context, req kind.Request) error {
	present := c.present(req.Host)
	var mu sync.Mutex
	clusters := map[uint64]bool{}
	err := present.each(func(m Member) error {
		return c.with(ctx, req.Host, m, dial.Timeout, func(ctx context.Context, client client) error {
			if err := client.read(ctx); err != nil {
				return err
			}
			status, err := client.Status(ctx)
			if err != nil {
				return failure("asking for its status", err)
			}
			mu.Lock()
			defer mu.Unlock()
			clusters[status.Header.ClusterID] = true
			return nil
		})
	}).err()
	if err != nil {
		return err
	}
	if len(clusters) > 1 {
		return errors.New("the members are in different clusters. migrate doctor says more")
	}
	found, err := present.compareData(ctx, req.Host)
	if len(found.camps) > 1 {
		return kind.Permanent(errors.New(found.String()))
	}
	if errors.Is(err, errMayNotHash) {
		return nil
	}
	return err
}

// comparison groups hosts by the hash of their members' data, the largest group first.
type comparison struct {
	revision int64
	camps    [][]string
}

func (c comparison) String() string {
	var camps []string
	for _, hosts := range c.camps {
		camps = append(camps, strings.Join(hosts, " and "))
	}
	return fmt.Sprintf("At revision %d, the data of %s.", c.revision, strings.Join(camps, " differs from that of "))
}

var errMayNotHash = errors.New("with etcd's authentication on, only root may ask for a hash")

// compareData fails if the members' hashes cover different revisions, as they do for a moment at each compaction.
func (c Cluster) compareData(ctx context.Context, from kind.Reader) (comparison, error) {
	revision, err := c.commonRevision(ctx, from)
	if err != nil {
		return comparison{}, err
	}
	var mu sync.Mutex
	spans := map[[2]int64]bool{}
	byHash := map[uint32][]string{}
	err = c.each(func(m Member) error {
		return c.with(ctx, from, m, time.Minute, func(ctx context.Context, client client) error {
			hash, upTo, err := client.hashAt(ctx, revision)
			mu.Lock()
			defer mu.Unlock()
			spans[[2]int64{hash.CompactRevision, upTo}] = true
			byHash[hash.Hash] = slices.Sorted(slices.Values(append(byHash[hash.Hash], m.Host)))
			return err
		})
	}).err()
	if err != nil {
		return comparison{}, err
	}
	if len(spans) > 1 {
		return comparison{}, errors.New("the members have compacted up to different revisions")
	}
	camps := slices.SortedFunc(maps.Values(byHash), func(a, b []string) int {
		return cmp.Or(len(b)-len(a), slices.Compare(a, b))
	})
	return comparison{revision, camps}, nil
}

func (c Cluster) commonRevision(ctx context.Context, from kind.Reader) (int64, error) {
	var mu sync.Mutex
	lowest := int64(math.MaxInt64)
	err := c.each(func(m Member) error {
		return c.with(ctx, from, m, dial.Timeout, func(ctx context.Context, client client) error {
			status, err := client.Status(ctx)
			if err != nil {
				return failure("asking for its status", err)
			}
			mu.Lock()
			defer mu.Unlock()
			lowest = min(lowest, status.Header.Revision)
			return nil
		})
	}).err()
	return lowest, err
}

// hashAt takes the latest revision if the one asked for is just compacted, which some releases refuse.
func (c client) hashAt(ctx context.Context, revision int64) (hash etcdapi.Hash, upTo int64, err error) {
	hash, err = c.Hash(ctx, revision)
	if etcdapi.Refused(err, etcdapi.Compacted) {
		hash, err = c.Hash(ctx, 0)
		if hash.Header != nil {
			revision = hash.Header.Revision
		}
	}
	if etcdapi.IsDenial(err) {
		return hash, revision, errMayNotHash
	}
	return hash, revision, failure("asking for its hash", err)
}
