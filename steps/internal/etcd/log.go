package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/etcdlog"
)

// memberLog is where the write-ahead log in a data folder ends.
type memberLog struct {
	last    etcdlog.Position
	written time.Time // the last entry is no later
	size    int64     // of all the member's data

	file   string // the name of the newest segment
	newest etcdlog.Segment
}

var errNoLog = errors.New("it has no data")

// logScript prints the kibibytes of the data, the time of the last write, and the segments, oldest first.
const logScript = `
cd "$DATA/member/wal" 2>/dev/null && set -- *.wal && [ -e "$1" ] && [ -e ../snap/db ] || exit 0
for newest; do :; done
size=$(du -sk ..) && echo "${size%%[!0-9]*}" && date -r "$newest" +%s && echo "$@"`

func readLog(ctx context.Context, host kind.Reader, dataDir string) (memberLog, error) {
	output, err := host.Query(ctx, kind.Command{Script: logScript, Env: map[string]string{"DATA": dataDir}})
	fields := strings.Fields(output)
	if err != nil || len(fields) < 3 {
		return memberLog{}, cmp.Or(err, errNoLog)
	}
	kib, _ := strconv.ParseInt(fields[0], 10, 64) // both are only told, or used to ask for room
	seconds, _ := strconv.ParseInt(fields[1], 10, 64)
	log := memberLog{size: kib << 10, written: time.Unix(seconds, 0)}
	var snapshot etcdlog.Position
	// The newest segment has no entry if it has just been begun.
	for _, file := range slices.Backward(fields[2:]) {
		name := path.Join(dataDir, "member/wal", file)
		segment, err := etcdlog.Read(openRemote(ctx, host, name))
		if err != nil {
			return log, fmt.Errorf("cannot read %s: %w", name, err)
		}
		if log.file == "" {
			log.file = file
			log.newest = segment
		}
		snapshot = cmp.Or(snapshot, segment.Snapshot)
		log.last = segment.Last
		if log.last.Index > 0 {
			break
		}
	}
	if snapshot.Index > log.last.Index {
		log.last = snapshot
	}
	if log.last.Index == 0 {
		return log, errNoLog
	}
	return log, nil
}

func (l memberLog) String() string {
	return fmt.Sprintf("entry %d of term %d", l.last.Index, l.last.Term)
}
