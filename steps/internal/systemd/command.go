package systemd

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
)

// Command is what a unit's files say that its next start will run.
type Command struct {
	Args []string
	Env  map[string]string
}

// Command reads the unit's files. It serves where the process cannot be asked, as when it rewrites its own arguments.
func (u Unit) Command(ctx context.Context, host kind.Reader) (Command, error) {
	c := Command{Env: map[string]string{}}
	for i, name := range append(u.Files[:len(u.Files):len(u.Files)], u.EnvironmentFiles...) {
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
	c.Args = Expand(c.Args, c.Env)
	return c, nil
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
