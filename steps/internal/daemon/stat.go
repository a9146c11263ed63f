package daemon

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// fileStat is what the file system says of a path. Its times are by the host's clock.
type fileStat struct {
	name, real string // as it was asked for, and with links resolved
	isDir      bool
	modified   time.Time // which cp -p and package managers set as they please
	changed    time.Time // the latest change of the file, or of a link on the way to it
	moved      time.Time // the latest sign that a directory on the way to it was renamed
	version    string
}

// statScript prints, for each path that exists, a line for the file and one for everything on the way to it.
const statScript = `
export TZ=UTC0 LC_ALL=C
while IFS= read -r name; do
	[ -f "$name" ] || [ -d "$name" ] || continue
	if [ -f "$name" ] && [ ! -L "$name" ] && cd -P "${name%/*}/"; then # which takes no process
		real=${PWD%/}/${name##*/}
	else
		real=$(readlink -f "$name") || continue
	fi
	printf '=%s\n=%s\n' "$name" "$real"
	set -- "$real"
	link=$name hops=0
	while [ $((hops += 1)) -lt 40 ]; do
		part=$link
		while [ -n "$part" ]; do set -- "$@" "$part" && part=${part%/*}; done
		[ -L "$link" ] && target=$(readlink "$link") || break
		case $target in /*) link=$target ;; *) link=${link%/*}/$target ;; esac
	done
	stat -c '%f|%y|%z|%i %s' -- "$@" 2>/dev/null
done; true`

// statFiles describes those of some absolute paths that are regular files or directories.
func statFiles(ctx context.Context, host kind.Reader, names []string) (map[string]fileStat, error) {
	output, err := host.Query(ctx, kind.Command{Script: statScript, Stdin: asLines(names), Tidy: true})
	if err != nil {
		return nil, fmt.Errorf("cannot tell when its files were changed: %w", err)
	}
	all := map[string]fileStat{}
	lines := strings.Split(output, "\n")
	for i := 0; i+2 < len(lines); i++ {
		if !strings.HasPrefix(lines[i], "=") || !strings.HasPrefix(lines[i+1], "=") ||
			strings.HasPrefix(lines[i+2], "=") {
			continue
		}
		s := fileStat{name: lines[i][1:], real: lines[i+1][1:]}
		for _, line := range lines[i+2:] {
			if !s.add(line) {
				break
			}
		}
		if s.version != "" {
			all[s.name] = s
		}
	}
	return all, nil
}

// add takes in a line of stat, and reports whether it was one. The first is of the file itself.
func (s *fileStat) add(line string) bool {
	const typeBits, directory, link = 0xf000, 0x4000, 0xa000
	fields := strings.Split(line, "|")
	mode, err := strconv.ParseUint(fields[0], 16, 32)
	if err != nil || len(fields) != 4 {
		return false
	}
	modified, changed := parseTime(fields[1]), parseTime(fields[2])
	switch {
	case s.version == "":
		s.isDir = mode&typeBits == directory
		s.modified = modified
		s.changed = changed
		s.version = fields[3] + " " + fields[2]
	case mode&typeBits == link:
		s.changed = latest(s.changed, changed)
	case mode&typeBits == directory && !changed.Equal(modified): // a new entry would have set both
		s.moved = latest(s.moved, changed)
	}
	return true
}

const statTime = "2006-01-02 15:04:05.999999999"

// parseTime reads what stat prints in UTC. Some builds of BusyBox leave out the zone.
func parseTime(text string) time.Time {
	moment, _ := time.Parse(statTime, strings.TrimSuffix(strings.TrimSpace(text), " +0000"))
	return moment
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// asLines leaves out what is not an absolute path on one line.
func asLines(names []string) (text []byte) {
	for _, name := range names {
		if strings.HasPrefix(name, "/") && !strings.ContainsAny(name, "\n\x00") {
			text = append(text, name+"\n"...)
		}
	}
	return text
}
