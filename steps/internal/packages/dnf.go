package packages

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

type dnf struct{}

func (dnf) list() string {
	return `all=$(rpm -qa --qf '%{NAME} %{EVR}\n') || exit
printf '%s\n' "$all" | sed '/^gpg-pubkey /d; /^$/d' | sort -u`
}

func (dnf) refresh() string { return "dnf -q --refresh makecache" }

// commands has one for each half of a request. Removing comes last, so that it takes nothing that is to stay.
func (dnf) commands(r request, answer string) (commands []string) {
	start := "dnf " + answer + " --setopt=clean_requirements_on_remove=0 "
	if len(r.install) > 0 {
		commands = append(commands, start+"install "+quoted(r.install.words("-")))
	}
	if len(r.remove) > 0 {
		commands = append(commands, start+"remove "+quoted(slices.Clone(r.remove)))
	}
	return commands
}

func (d dnf) trials(r request) []string { return d.commands(r, "--assumeno") }

// effect reads dnf's table of a transaction. A row is folded if it is long, and has its size as the fifth word.
func (dnf) effect(output string) versions {
	const name, version, wordsInRow = 0, 2, 5
	v := versions{}
	var heading string
	var row []string
	for line := range strings.Lines(output) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0:
		case line[0] != ' ':
			heading = words[0]
			row = nil
		case words[0] != "replacing":
			row = append(row, words...)
		case len(words) > 1:
			replaced := strings.TrimSuffix(words[1], path.Ext(words[1]))
			if _, upgraded := v[replaced]; !upgraded {
				v[replaced] = ""
			}
		}
		if len(row) < wordsInRow {
			continue
		}
		switch strings.TrimSuffix(heading, ":") {
		case "Installing", "Upgrading", "Downgrading":
			v[row[name]] = strings.TrimPrefix(row[version], "0:")
		case "Removing":
			v[row[name]] = ""
		}
		row = nil
	}
	return v
}

func (d dnf) perform(r request) string {
	return strings.Join(d.commands(r, "-y"), " </dev/null\n") + " </dev/null"
}

func (dnf) offers(ctx context.Context, host kind.Reader, name, version string) (bool, error) {
	output, err := host.Query(ctx, kind.Command{Script: "dnf -q repoquery --available " + shell.Word(name+"-"+version)})
	return strings.TrimSpace(output) != "", err
}
