package etcd

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// earliestBefore is the first patch from which a cluster may go to each series. Earlier ones keep a wrong list of
// members in the store that the next series reads.
func earliestBefore(series string) release {
	return map[string]release{"3.5": {3, 4, 0}, "3.6": {3, 5, 32}, "3.7": {3, 6, 11}}[series]
}

// mayBecome refuses an upgrade that etcd does not support, and names the way there.
func (r release) mayBecome(to release) error {
	earliest := earliestBefore(to.series())
	next := release{r[0], r[1] + 1, 0}
	switch {
	case r.series() == to.series():
		return nil
	case to.before(r...):
		return fmt.Errorf("etcd %s is older than the member's %s. To go back a release, roll back the run that "+
			"has upgraded it", to, r)
	case to.series() != next.series():
		through := earliestBefore(release{r[0], r[1] + 2, 0}.series())
		if through == nil {
			through = next
		}
		return fmt.Errorf("etcd %s cannot follow %s, because no release may be skipped. Go to %s or a later %s first",
			to, r, through, next.series())
	case earliest == nil:
		return fmt.Errorf("the upgrade from %s to %s is not known here, which goes from 3.4 to 3.7. "+
			"Follow etcd's own guide", r.series(), to.series())
	case r.before(earliest...):
		return fmt.Errorf("etcd %s is too early a patch for an upgrade to %s. Go to %s or a later %s first",
			r, to.series(), earliest, r.series())
	}
	return nil
}

// gone lists the settings that a series no longer has.
type gone struct {
	dropped []string          // they have no effect on a member that runs
	renamed map[string]string // by the old name
	gates   map[string]string // each is an entry of feature-gates now
	refused []string          // they do something that has no successor, unless they are off
}

func goneIn(series string) gone {
	switch series {
	case "3.5":
		return gone{
			dropped: []string{"debug", "log-package-levels"},
			renamed: map[string]string{
				"log-output": "log-outputs",
				"experimental-backend-bbolt-freelist-type": "backend-bbolt-freelist-type",
			},
		}
	case "3.6":
		return gone{
			dropped: strings.Fields(`proxy-dial-timeout proxy-failure-wait proxy-read-timeout proxy-refresh-interval
				proxy-write-timeout`),
			refused: []string{"enable-v2", "experimental-enable-v2v3", "proxy"},
		}
	}
	renamed := map[string]string{}
	for _, name := range strings.Fields(`bootstrap-defrag-threshold-megabytes compact-hash-check-time
		compaction-batch-limit compaction-sleep-interval corrupt-check-time distributed-tracing-address
		distributed-tracing-instance-id distributed-tracing-sampling-rate distributed-tracing-service-name
		downgrade-check-time enable-distributed-tracing memory-mlock peer-skip-client-san-verification
		snapshot-catchup-entries warning-apply-duration warning-unary-request-duration
		watch-progress-notify-interval`) {
		renamed["experimental-"+name] = name
	}
	return gone{
		dropped: []string{"discovery", "discovery-proxy"},
		renamed: renamed,
		gates: map[string]string{
			"experimental-compact-hash-check-enabled":        "CompactHashCheck",
			"experimental-enable-lease-checkpoint":           "LeaseCheckpoint",
			"experimental-enable-lease-checkpoint-persist":   "LeaseCheckpointPersist",
			"experimental-initial-corrupt-check":             "InitialCorruptCheck",
			"experimental-stop-grpc-service-on-defrag":       "StopGRPCServiceOnDefrag",
			"experimental-txn-mode-write-with-shared-buffer": "TxnModeWriteWithSharedBuffer",
		},
	}
}

// translated returns the values that a member's settings need for a new series. An empty one removes its setting.
func translated(valueOf func(setting string) string, to release) (map[string]string, error) {
	g, values := goneIn(to.series()), map[string]string{}
	for _, setting := range g.refused {
		if value := valueOf(setting); value != "" && value != "false" && value != "off" {
			return nil, fmt.Errorf("etcd %s has no %s, which the member runs with. Move its clients and data to the "+
				"v3 API, see that none is left with etcdutl check v2store, and take it out with etcd-reconfigure",
				to.series(), setting)
		}
	}
	renamed, gated := slices.Sorted(maps.Keys(g.renamed)), slices.Sorted(maps.Keys(g.gates))
	for _, setting := range slices.Concat(g.dropped, g.refused, renamed, gated) {
		value := valueOf(setting)
		if value == "" {
			continue
		}
		values[setting] = ""
		if successor := g.renamed[setting]; successor != "" && valueOf(successor) == "" {
			values[successor] = value
		}
		if gate := g.gates[setting]; gate != "" && !strings.Contains(valueOf(gatesSetting), gate+"=") {
			gates := splitList(cmp.Or(values[gatesSetting], valueOf(gatesSetting)))
			values[gatesSetting] = strings.Join(append(gates, fmt.Sprintf("%s=%t", gate, isOn(value))), ",")
		}
	}
	if to.series() == "3.5" && isOn(valueOf("debug")) {
		values["log-level"] = "debug"
	}
	if valueOf("logger") == "capnslog" {
		values["logger"] = ""
	}
	return values, nil
}

const gatesSetting = "feature-gates"
