package etcd

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// candidate is a member's log, or why it is of no use.
type candidate struct {
	host string
	memberLog
	unfit error
}

func (r *Recovery) readLogs(ctx context.Context) []candidate {
	all := make([]candidate, len(r.all))
	var group sync.WaitGroup
	for i, m := range r.all {
		group.Go(func() {
			log, err := readLog(ctx, m.host, r.Hosts[m.Host].DataDir)
			if r.isLearner(m) {
				err = errors.New("it is a learner")
			}
			all[i] = candidate{m.Host, log, err}
		})
	}
	group.Wait()
	return all
}

func (r *Recovery) isLearner(m *memberStatus) bool {
	return m.status.IsLearner || slices.ContainsFunc(r.listed, func(member listedMember) bool {
		return member.IsLearner && member.among([]*memberStatus{m}) != nil
	})
}

func fit(all []candidate) []candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c candidate) bool { return c.unfit != nil })
}

func (c candidate) String() string {
	if c.unfit != nil {
		return fmt.Sprintf("%s: %v", c.host, c.unfit)
	}
	return fmt.Sprintf("%s: %s", c.host, c.memberLog)
}

func describe(all []candidate) string {
	var parts []string
	for _, c := range all {
		parts = append(parts, c.String())
	}
	return strings.Join(parts, "; ")
}

func (r *Recovery) chooseSurvivor(all []candidate) error {
	usable := fit(all)
	if len(usable) == 0 {
		return fmt.Errorf("no member has data to recover from (%s). Restore a snapshot, with --var snapshot=FILE",
			describe(all))
	}
	best := slices.MaxFunc(usable, func(a, b candidate) int { return a.last.Compare(b.last) })
	chosen, why := best, "its log is the latest"
	ofAnotherCluster := func(c candidate) bool { return c.newest.ClusterID != best.newest.ClusterID }
	switch i := slices.IndexFunc(usable, func(c candidate) bool { return c.host == r.Survivor }); {
	case i >= 0:
		chosen, why = usable[i], "the variable survivor names it"
	case r.Survivor != "":
		return fmt.Errorf("cannot recover from %s. The members are: %s", r.Survivor, describe(all))
	case slices.ContainsFunc(usable, ofAnotherCluster):
		return fmt.Errorf("the members' data is of different clusters, so their logs cannot be compared (%s). "+
			"Say which counts, with --var survivor=HOST", describe(all))
	case len(usable) == 1:
		why = "no other has a log to go by"
	}
	r.SourceHost = chosen.host
	r.Size = chosen.size
	for _, c := range usable {
		if c.host != chosen.host && r.Survivor == "" {
			r.Rivals = append(r.Rivals, c.host)
		}
	}
	r.Source = fmt.Sprintf("The source is %s, because %s (%s).", chosen.host, why, describe(all))
	if len(usable) > r.voters()/2 && chosen.last == best.last && !slices.ContainsFunc(usable, ofAnotherCluster) {
		r.Loss = "No acknowledged write is lost, because the logs of a majority were compared."
		return nil
	}
	r.Loss = fmt.Sprintf("Every write that reached %s is kept. Any that the other members acknowledged without it "+
		"is lost: those in flight when it lost touch with them, and all that they took after that. "+
		"That was by %s, and may have been long before, because starts and elections also write to its log.",
		chosen.host, moment(chosen.written))
	return nil
}

func (r *Recovery) voters() int {
	listed := slices.DeleteFunc(slices.Clone(r.listed), func(member listedMember) bool { return member.IsLearner })
	if len(listed) > 0 {
		return len(listed)
	}
	return max(len(r.Overrides), len(r.all)+len(r.all[0].initialPeers(r.all)))
}

func moment(t time.Time) string {
	return t.UTC().Format(time.RFC3339)
}

// snapshotScript prints a file's size, time and digest, and "sound" if it ends in the digest of the rest.
const snapshotScript = `set -e
[ -f "$FILE" ] || exit 0
size=$(wc -c <"$FILE") whole=$(sha256sum <"$FILE") verdict=unsound
if [ $((size % 512)) = 32 ]; then
	sum=$(head -c $((size - 32)) "$FILE" | sha256sum)
	[ "${sum%% *}" != "$(tail -c 32 "$FILE" | od -An -v -tx1 | tr -d ' \n')" ] || verdict=sound
fi
echo $size "$(date -r "$FILE" +%s)" "${whole%% *}" $verdict`

func (r *Recovery) examineSnapshot(ctx context.Context, from kind.Reader, logs []candidate) error {
	r.SourceHost, r.SourcePath = "local", r.Snapshot
	if host, name, found := strings.Cut(r.Snapshot, ":/"); found && !strings.Contains(host, "/") {
		r.SourceHost, r.SourcePath = host, "/"+name
	}
	output, err := from.Other(r.SourceHost).Query(ctx, kind.Command{
		Script: snapshotScript,
		Env:    map[string]string{"FILE": r.SourcePath},
	})
	if err != nil {
		return fmt.Errorf("cannot read the snapshot %s: %w", r.Snapshot, err)
	}
	var seconds int64
	var verdict string
	if _, err := fmt.Sscan(output, &r.Size, &seconds, &r.SHA256, &verdict); err != nil {
		return fmt.Errorf("there is no file %s. Give a path on this machine, or HOST:PATH for one on a host",
			r.Snapshot)
	}
	if verdict != "sound" && !r.SkipHashCheck {
		return fmt.Errorf("%s does not end in its own digest, so it is cut short, damaged or packed. Unpack it, or "+
			"take another.\nIf it is a copy of member/snap/db, add: --var skip_hash_check=true", r.Snapshot)
	}
	r.Source = fmt.Sprintf("The source is the snapshot %s, because the variable snapshot names it.", r.Snapshot)
	r.Loss = "Every write since it was taken is lost. The file is from " + moment(time.Unix(seconds, 0))
	if usable := fit(logs); len(usable) > 0 {
		latest := slices.MaxFunc(usable, func(a, b candidate) int { return a.written.Compare(b.written) })
		r.Loss += fmt.Sprintf(", and %s last wrote to its log at %s. A recovery with no snapshot would keep its data",
			latest.host, moment(latest.written))
	}
	r.Loss += "."
	return nil
}
