package systemd

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Command is what a unit's files say that its next start will run.
type Command struct {
	Args []string
	Env  map[string]string
}

// Command reads the unit's files. It serves where the process cannot be asked, as when it rewrites its own arguments.
func (u Unit) Command(ctx context.Context, host kind.Reader) (Command, error) {
	c := Command{Env: map[string]string{}}
	environmentFiles, err := u.MatchEnvironmentFiles(ctx, host)
	if err != nil {
		return c, err
	}
	for i, name := range slices.Concat(u.Files, environmentFiles) {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return c, err
		}
		var service edit.Service
		if i < len(u.Files) {
			service, err = edit.ReadUnit(file.Content)
		} else {
			service.Environment, err = edit.ReadEnv(file.Content, edit.Systemd)
		}
		if err != nil {
			return c, fmt.Errorf("cannot read %s: %w", name, err)
		}
		if service.SetsExecStart {
			c.Args = service.ExecStart
		}
		if service.ResetsEnvironment {
			clear(c.Env)
		}
		maps.Copy(c.Env, service.Environment)
	}
	maps.DeleteFunc(c.Env, u.Unsets)
	c.Args = Expand(c.Args, c.Env)
	return c, nil
}

// ExecStart returns the file whose command line counts, and that as it is written there.
func (u Unit) ExecStart(ctx context.Context, host kind.Reader) (kind.File, []string, error) {
	for _, name := range slices.Backward(u.Files) {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return file, nil, err
		}
		if service, err := edit.ReadUnit(file.Content); err != nil || service.SetsExecStart {
			return file, service.ExecStart, err
		}
	}
	return kind.File{}, nil, nil
}

// Unsets reports whether UnsetEnvironment names a variable, alone or with this value.
func (u Unit) Unsets(name, value string) bool {
	return slices.Contains(u.Unset, name) || slices.Contains(u.Unset, name+"="+value)
}

// MatchEnvironmentFiles returns the unit's, with the files that match in place of each pattern.
func (u Unit) MatchEnvironmentFiles(ctx context.Context, host kind.Reader) (all []string, err error) {
	for _, name := range u.EnvironmentFiles {
		matches := []string{name}
		if strings.ContainsAny(name, "*?[") {
			matches, err = files.Glob(ctx, host, name)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, matches...)
	}
	return all, nil
}

var wholeWord, braced = regexp.MustCompile(`^\$\w+$`), regexp.MustCompile(`\$\{\w+\}`)

// Expand fills variables into the words of an ExecStart as systemd does.
func Expand(words []string, env map[string]string) (args []string) {
	for _, word := range words {
		if wholeWord.MatchString(word) {
			args = append(args, edit.Words(env[word[1:]])...)
		} else {
			args = append(args, braced.ReplaceAllStringFunc(word, func(reference string) string {
				return env[strings.Trim(reference, "${}")]
			}))
		}
	}
	return args
}
