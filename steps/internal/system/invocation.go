package system

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

// Invocation is the arguments that say how the author's commands run.
type Invocation struct {
	Env       map[string]string `arg:"env" doc:"Environment variables for the commands. The shell does not interpret the values."`
	User      string            `arg:"user" doc:"User to run the commands as. By default, the login user."`
	Dir       string            `arg:"dir" doc:"Working directory of the commands. By default, the home directory."`
	Stdin     *string           `arg:"stdin" doc:"Standard input of the run command. Like env, it can contain a secret."`
	ExitCodes ExitCodes         `arg:"exit_codes" doc:"Exit codes of the run command that mean success. By default, only 0."`
}

// ExitCodes is a list of them that is not empty.
type ExitCodes []int

// UnmarshalJSON implements json.Unmarshaler.
func (c *ExitCodes) UnmarshalJSON(data []byte) error {
	err := json.Unmarshal(data, (*[]int)(c))
	if err != nil || len(*c) == 0 || slices.Min(*c) < 0 || slices.Max(*c) > 255 {
		return errors.New("give a list of numbers from 0 to 255, such as [0, 2]")
	}
	return nil
}

// asUser keeps the script and the variables out of the process list. Unlike su from util-linux, runuser keeps the
// process group, which a timeout kills.
const asUser = `id -u -- "$migrate_user" >/dev/null || exit 126
export MIGRATE_SCRIPT
migrate_start='cd 2>/dev/null || cd /; eval "$MIGRATE_SCRIPT"'
if [ "$(id -u -- "$migrate_user")" = "$(id -u)" ]; then /bin/sh -c "$migrate_start"
elif migrate_runuser=$(PATH=$PATH:/sbin:/usr/sbin command -v runuser); then
"$migrate_runuser" -u "$migrate_user" -- /bin/sh -c "$migrate_start"
else su -s /bin/sh -c "$migrate_start" "$migrate_user"; fi`

// command runs a script as the user, and in the directory.
func (in Invocation) command(script Script) kind.Command {
	command := script.command(in.Env)
	if in.Dir != "" {
		command.Script = "cd -- " + shell.Quote(in.Dir) + " || exit 126\n" + command.Script
	}
	if in.User != "" {
		command.Script = fmt.Sprintf("migrate_user=%s MIGRATE_SCRIPT=%s\n%s", shell.Quote(in.User),
			shell.Quote(command.Script), asUser)
	}
	return command
}

// run is command, with the input and the exit codes.
func (in Invocation) run(script Script) kind.Command {
	command := in.command(script)
	if in.Stdin != nil {
		command.Stdin = []byte(*in.Stdin)
	}
	if in.ExitCodes != nil {
		command.Script = fmt.Sprintf(`(eval %s); migrate_code=$?
case $migrate_code in %s) ;;
0) echo "it exited with 0, which is not in exit_codes" >&2; exit 1 ;;
*) exit $migrate_code ;; esac`,
			shell.Quote(command.Script), in.ExitCodes.join("|"))
	}
	return command
}

func (c ExitCodes) join(separator string) string {
	var words []string
	for _, code := range c {
		words = append(words, strconv.Itoa(code))
	}
	return strings.Join(words, separator)
}

// differences shows all but the variables.
func (in Invocation) differences() (diff []kind.Difference) {
	given := [][2]string{{"(user)", in.User}, {"(directory)", in.Dir}, {"(exit codes)", in.ExitCodes.join(", ")}}
	for _, pair := range given {
		if pair[1] != "" {
			diff = append(diff, kind.Difference{Key: pair[0], After: new(pair[1])})
		}
	}
	if in.Stdin != nil {
		diff = append(diff, kind.Difference{Key: "(input)", After: in.Stdin})
	}
	return diff
}
