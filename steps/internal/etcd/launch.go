package etcd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/files"
)

// learnLaunch takes in the mounts of the container, and the places from which it gets its variables.
func (in *installation) learnLaunch(ctx context.Context, host kind.Reader) error {
	mounts, err := in.launch.Mounts(ctx, host)
	if err != nil {
		return err
	}
	in.view = &daemon.Container{Mounts: mounts}
	for _, name := range in.launch.Values("--env-file") {
		file, err := files.Read(ctx, host, name)
		if err != nil {
			return err
		}
		in.contents[name] = file.Content
		lines := bytes.ReplaceAll(bytes.ReplaceAll(file.Content, []byte("\r"), nil), []byte("\n"), []byte{0})
		in.learnLiterals(Source{File: name, Format: formatLiteral}, string(lines))
	}
	in.learnLiterals(in.inLaunch(), strings.Join(daemon.LaunchIn(in.command).Values("-e", "--env"), "\x00"))
	return nil
}

// inLaunch is the place of the variables on the command line that starts the container.
func (in *installation) inLaunch() Source {
	return Source{File: in.execStart.File, Format: formatLiteral, Key: "ExecStart"}
}

func (in *installation) learnLiterals(source Source, assignments string) {
	for name, value := range daemon.ParseEnvironment(assignments) {
		source.Variable = name
		in.variables[name] = definition{source, value}
		if in.stopped != nil {
			in.env[name] = value
		}
	}
}

// findLiteral returns where the value of the one assignment of a variable starts and ends, or nil.
func findLiteral(content []byte, variable string) ([]int, error) {
	assignment := regexp.MustCompile(`(?m)^(?:[^#\n]*[\s"'=])?` + variable + `=["']?([^\s"'\\]*)`)
	found := assignment.FindAllSubmatchIndex(content, -1)
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return found[0][2:], nil
	}
	return nil, fmt.Errorf("%s is set more than once. Take out those that do not count", variable)
}

func readLiteral(content []byte, variable string) (value string, found bool, err error) {
	at, err := findLiteral(content, variable)
	if at == nil {
		return "", false, err
	}
	return string(content[at[0]:at[1]]), true, nil
}

var runCommand = regexp.MustCompile(`(?m)^\s*ExecStart\s*=.*\srun\b`)

// writeLiteral gives a variable that is not there a flag of its own in a unit, or else a line.
func (s Source) writeLiteral(content []byte, value string) ([]byte, error) {
	variable := s.Variable
	at, err := findLiteral(content, variable)
	switch {
	case err != nil:
		return nil, err
	case at != nil:
		return slices.Concat(content[:at[0]], []byte(value), content[at[1]:]), nil
	case s.Key != "":
		at = runCommand.FindIndex(content)
		if at == nil {
			return nil, errors.New(`"run" is not on the first line of ExecStart. Put it there`)
		}
		return slices.Concat(content[:at[1]], fmt.Appendf(nil, " -e %s=%s", variable, value), content[at[1]:]), nil
	case len(content) > 0 && !bytes.HasSuffix(content, []byte("\n")):
		variable = "\n" + variable
	}
	return fmt.Appendf(slices.Clone(content), "%s=%s\n", variable, value), nil
}

// removeLiteral takes a variable's flag out of a unit, or its line out of a file.
func (s Source) removeLiteral(content []byte) []byte {
	assignment := `(?m)^[ \t]*` + s.Variable + `=.*\n?`
	if s.Key != "" {
		assignment = `[ \t](-e|--env)[ \t=]+["']?` + s.Variable + `=["']?[^\s"'\\]*["']?`
	}
	return regexp.MustCompile(assignment).ReplaceAll(content, nil)
}

// readFragility looks at a member in a container, which each restart makes anew.
func (d *Discovery) readFragility(ctx context.Context, host kind.Reader, in *installation) (err error) {
	if in.view == nil {
		return nil
	}
	data := cmp.Or(in.value("data-dir"), d.Name+".etcd")
	if !path.IsAbs(data) {
		data = path.Join(in.dir, data)
	}
	if !in.view.Mounted(data) {
		d.Fragile = "its data folder " + data + " is on no volume, so a new container would have none. " +
			"First replace the member with one that has a volume"
		return nil
	}
	d.Fragile, err = in.view.Differs(ctx, host)
	return err
}
