package host

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/kind"
)

// Look implements Conn.
func (s Shell) Look(ctx context.Context, look Look) (Seen, error) {
	l := newLooker(look)
	text := "(\n" + l.files() + ")\n" + l.guards()
	command := timed(text, nil)
	command.Env = nil // the guards get the login's own
	command.Untimed = len(look.Guards) == 0
	output, err := s.repeatable(ctx, command)
	if errors.As(err, new(*kind.ExitError)) {
		err = nil
	}
	_, parts := l.split(output)
	return l.parse(parts), err
}

// looker writes the script for a look, and reads its answer. That has parts, each after the mark and a name.
type looker struct {
	Look
	mark string
	end  string // of each field in the part for files
}

func newLooker(look Look) looker {
	return looker{look, rand.Text(), rand.Text()}
}

// tooLarge is the size from which a look leaves a file out.
const tooLarge = 16 << 10

// begin is the script that starts a part.
func (l looker) begin(name string) string {
	return "printf %s " + l.mark + name + ":\n"
}

// guards stops before one that cannot be run in this way.
func (l looker) guards() string {
	text := l.begin("guards")
	for _, guard := range l.Guards {
		run, ok := sshconn.Command{Script: guard.Script, Env: guard.Env, Stdin: guard.Stdin}.Silently()
		if !ok {
			break
		}
		text += run + "\nprintf '%s ' $?\n"
	}
	return text
}

// files takes the stamps too. It needs a shell to itself.
func (l looker) files() string {
	text := script(variables{"most": strconv.Itoa(tooLarge), "field_end": l.end}, "tools", "read") + "neutral\n"
	if len(l.Stamps) > 0 {
		text += l.begin("stamps") + "stamps" + quoted(l.Stamps) + "\n"
	}
	text += l.begin("files")
	if len(l.Files) > 0 {
		text += "read_files" + quoted(l.Files) + "\n"
	}
	return text
}

// following is the look as the end of a script of the engine's own, which has succeeded if any part has begun.
func (l looker) following() string {
	return "set +e\n" + l.guards() + l.files()
}

// followingCommand is the look after someone else's script. What that has left running can print at any moment, so the
// answer is gathered first, and then printed with its length.
func (l looker) followingCommand() string {
	return "migrate_seen=$(\nexec 2>/dev/null\n" + l.following() + ") 2>/dev/null\nLC_ALL=C\n" +
		"printf %s " + l.mark + `"${#migrate_seen} $migrate_seen"` + l.mark + ".\n"
}

// unwrap takes the answer of followingCommand out of a command's output.
func (l looker) unwrap(output string) (own string, seen Seen) {
	wrapped, after, _ := strings.Cut(output, l.mark+".")
	before, wrapped, _ := strings.Cut(wrapped, l.mark)
	length, answer, _ := strings.Cut(wrapped, " ")
	if length == strconv.Itoa(len(answer)) {
		_, parts := l.split(answer)
		seen = l.parse(parts)
	}
	return before + after, seen
}

// split returns what precedes the parts, and those by name.
func (l looker) split(output string) (before string, parts map[string]string) {
	pieces := strings.Split(output, l.mark)
	parts = map[string]string{}
	for _, piece := range pieces[1:] {
		name, text, _ := strings.Cut(piece, ":")
		parts[name] = text
	}
	return pieces[0], parts
}

func (l looker) parse(parts map[string]string) Seen {
	var seen Seen
	for status := range strings.SplitAfterSeq(parts["guards"], " ") {
		var code int
		if _, err := fmt.Sscanf(status, "%d ", &code); err == nil && strings.HasSuffix(status, " ") {
			seen.Statuses = append(seen.Statuses, code)
		}
	}
	files, stampsEnded := parts["files"]
	if stampsEnded && len(l.Stamps) > 0 {
		seen.Stamps = parseStamps(l.Stamps, parts["stamps"])
	}
	seen.Files = parseFiles(l.Files, files, l.end)
	return seen
}

// fitting leaves out stamps that might not fit into the end of a command's output, which is all that is kept of it.
func (l Look) fitting() Look {
	const mostBytes, eachStamp = 24 << 10, 60
	if len(strings.Join(l.Stamps, ""))+eachStamp*len(l.Stamps) > mostBytes {
		l.Stamps = nil
	}
	return l
}

// parseFiles returns nil for an answer that does not add up, as when a file changes its size while it is read.
func parseFiles(names []string, output, end string) map[string]kind.File {
	const each = locationFields + 1
	fields := strings.SplitN(output, end, each*len(names)+2)
	if len(fields) != each*len(names)+2 {
		return nil
	}
	lines := slices.Collect(strings.Lines(fields[len(fields)-2]))
	contents := fields[len(fields)-1]
	files := map[string]kind.File{}
	anyExists := false
	for i, name := range names {
		location := fields[each*i:]
		count, err := strconv.Atoi(location[locationFields])
		if err != nil || count < 0 || count > len(lines) {
			return nil
		}
		if count == 0 {
			continue
		}
		file, size, err := describedFile(name, location, lines[:count])
		if err != nil {
			return nil
		}
		if file.Exists {
			anyExists = true
			rest, headed := strings.CutPrefix(contents, heading(location[0]))
			sent := min(size, tooLarge)
			if !headed || sent > len(rest) {
				return nil
			}
			file.Content = []byte(rest[:sent])
			contents = rest[sent:]
		}
		if size < tooLarge {
			files[name] = file
		}
		lines = lines[count:]
	}
	if anyExists && strings.TrimSuffix(contents, "\n")+"\n" != heading("/dev/null") {
		return nil
	}
	return files
}

// heading is what head prints before a file.
func heading(name string) string {
	return "\n==> " + name + " <==\n"
}
