package packages

import (
	"context"
	"io/fs"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

type apt struct{}

// Packages of the host's own architecture go by their bare names, as they do in what apt-get prints.
func (apt) list() string {
	return `all=$(dpkg-query -W -f '${Package} ${Architecture} ${db:Status-Status} ${Version}\n') || exit
printf '%s\n' "$all" | awk -v own="$(dpkg --print-architecture)" '$3 != "not-installed" && $3 != "config-files" {
print $1 ($2 == own || $2 == "all" ? "" : ":" $2), $4 ($3 == "installed" ? "" : "` + unfinished + `") }'`
}

func (apt) refresh() string { return "apt-get -q update" }

func (apt) arguments(r request) string {
	words := r.install.words("=")
	for _, name := range r.remove {
		words = append(words, name+"-")
	}
	return "-o APT::Cmd::Pattern-Only=true -o APT::Get::AutomaticRemove=false --allow-downgrades install " +
		quoted(words)
}

func quoted(words []string) string {
	for i, word := range words {
		words[i] = shell.Word(word)
	}
	return strings.Join(words, " ")
}

var aptAction = regexp.MustCompile(`(?m)^(?:Remv (\S+)|(?:Inst|Conf) (\S+) (?:\[\S+\] )?\((\S+))`)

func (a apt) trials(r request) []string { return []string{"apt-get -s " + a.arguments(r)} }

func (apt) effect(output string) versions {
	effect := versions{}
	for _, m := range aptAction.FindAllStringSubmatch(output, -1) {
		effect[m[1]+m[2]] = m[3]
	}
	return effect
}

// perform first finishes what a killed dpkg has left. It keeps edited settings, and has no other service restarted.
// A package that a rollback puts back is marked as it was.
func (a apt) perform(r request) string {
	return `export DEBIAN_FRONTEND=noninteractive NEEDRESTART_MODE=l
[ -e "$STEM.auto" ] || apt-mark showauto >"$STEM.auto"
[ -z "$(dpkg --audit)$(ls /var/lib/dpkg/updates)" ] || dpkg --force-confold --configure -a </dev/null || :
apt-get -qy -o DPkg::Lock::Timeout=120 -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold ` +
		a.arguments(r) + ` </dev/null
apt-mark showmanual | grep -Fxf "$STEM.auto" | xargs -r apt-mark auto`
}

func (apt) offers(ctx context.Context, host kind.Reader, name, version string) (bool, error) {
	script := "apt-cache madison " + shell.Word(name) + " | grep -v Sources; :"
	output, err := host.Query(ctx, kind.Command{Script: script})
	return strings.Contains(output, " "+version+" |"), err
}

// refusal is a manager's answer that it cannot do something. An earlier step may change that, by adding a source.
type refusal struct{ said *kind.ExitError }

func (r refusal) Error() string {
	return "the package manager refuses: " + strings.TrimSpace(r.said.Stderr) +
		"\nCheck the name and the version. If its lists are out of date, set refresh = true"
}

func (refusal) Unwrap() error { return fs.ErrNotExist }
