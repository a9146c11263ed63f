package sshconn

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	sh "github.com/migrate/migrate/internal/shell"
)

// Command is a script for /bin/sh. No part of it appears in any process's
// arguments, unless the script puts it there.
type Command struct {
	Script string
	Stdin  []byte
	// Env is added to the shell's environment.
	Env map[string]string
	// Tail keeps only the end of the output.
	Tail bool
	// Library defines the functions that Script calls. For inline commands, a session is sent it only once.
	Library string
	// Inline has a fork of the session's own shell run the script, which is one process in place of seven. The script
	// must leave nothing running, and descriptor 9 alone. $$ may not be its own process, and if the connection is lost,
	// what it prints can raise SIGPIPE.
	Inline bool
	// Untimed spares the host the timing of an inline script that only reads.
	Untimed bool
}

// Result is what a command printed and how it ended.
type Result struct {
	// Stdout is exact. Stderr is text, and may lose NUL bytes.
	Stdout, Stderr []byte
	// Exit is the exit status, or 128 plus the signal that ended the script.
	Exit int
}

const (
	// A script reaches its shell in scriptVariable, which unlike an argument is
	// hidden from other users. The shell is started with -c and launcher.
	scriptVariable = "_m_script"
	launcher       = `eval "$` + scriptVariable + `"`

	// maxVariable is well below the 128 KiB that Linux allows one variable.
	maxVariable = 64 << 10

	// killedStatus is the exit status of a script that got SIGKILL.
	killedStatus = 128 + 9
)

var envName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// A program is a Command with its environment folded into its script.
type program struct {
	library string
	script  string
	stdin   []byte
	tail    bool
	inline  bool
	untimed bool
}

// compile checks c. Its errors quote no value, since any may be a secret.
func (c Command) compile() (program, error) {
	if strings.ContainsRune(c.Script, 0) {
		return program{}, errors.New("the script holds a NUL byte, which a shell cannot take; " +
			"pass binary data on stdin")
	}
	var script strings.Builder
	script.WriteString("unset " + scriptVariable + "; ")
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		if !envName.MatchString(name) {
			return program{}, fmt.Errorf("%q cannot name an environment variable; "+
				"use letters, digits and underscores, and no digit first", name)
		}
		if strings.ContainsRune(c.Env[name], 0) {
			return program{}, fmt.Errorf("environment variable %s holds a NUL byte, which a shell cannot take; "+
				"pass binary data on stdin", name)
		}
		script.WriteString("export " + name + "=" + sh.Quote(c.Env[name]) + "; ")
	}
	script.WriteString(c.Script)
	return program{c.Library, script.String(), c.Stdin, c.Tail, c.Inline, c.Inline && c.Untimed}, nil
}

// standalone returns the program for a new shell, with a script that fits in scriptVariable.
func (p program) standalone() program {
	script := withoutComments(p.library) + p.script
	if len(script) <= maxVariable {
		return program{script: script, stdin: p.stdin, tail: p.tail}
	}
	// A long script goes ahead of the input as one line, which read takes whole
	// or not at all.
	line := sh.Format([]byte(script)) + "\n"
	return program{
		script: `unset _m_script; IFS= read -r _m_script && eval "$(printf "$_m_script")"`,
		stdin:  append([]byte(line), p.stdin...),
		tail:   p.tail,
	}
}

// Silently returns a line with which another script can run the command in a new shell, for its exit status alone.
// It fails for one with input, and for one that is too long or cannot be run at all.
func (c Command) Silently() (line string, ok bool) {
	p, err := c.compile()
	script := p.library + p.script
	if err != nil || len(p.stdin) > 0 || len(script) > maxVariable {
		return "", false
	}
	const shell = ` ${_m_detach-} "${_m_sh:-/bin/sh}" -c '` + launcher + `' sh </dev/null >/dev/null 2>&1 9<&-`
	return scriptVariable + "=" + sh.Quote(script) + shell, true
}

func tooMuchOutput(limit int) error {
	return fmt.Errorf("%w: the limit is %d bytes; filter its output or send it to a file", ErrTooMuchOutput, limit)
}
