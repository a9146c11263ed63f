package packages

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

type dnf struct{}

func (dnf) list() string {
	return `all=$(rpm -qa --qf '%{NAME} %{EVR}\n')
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

func (d dnf) simulate(ctx context.Context, host kind.Reader, r request) (versions, error) {
	effect := versions{}
	for _, command := range d.commands(r, "--assumeno") {
		output, err := host.Query(ctx, kind.Command{Script: "LC_ALL=C " + command})
		exit, declined := errors.AsType[*kind.ExitError](err)
		if declined && strings.Contains(exit.Stdout, "Transaction Summary") {
			output = exit.Stdout
		} else if err != nil {
			return nil, refused(err)
		}
		effect.addTable(output)
	}
	return effect, nil
}

// addTable reads dnf's table of a transaction. A row has six words, and is folded if it is long.
func (v versions) addTable(output string) {
	const name, version, wordsInRow = 0, 2, 6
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
}

func (d dnf) perform(r request) string {
	return strings.Join(d.commands(r, "-y"), " </dev/null\n") + " </dev/null"
}

func (dnf) offers(ctx context.Context, host kind.Reader, name, version string) (bool, error) {
	output, err := host.Query(ctx, kind.Command{Script: "dnf -q repoquery --available " + shell.Word(name+"-"+version)})
	return strings.TrimSpace(output) != "", err
}
