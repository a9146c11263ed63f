// Package typist plays a person who runs migrate on a terminal, and answers its questions.
package typist

import (
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strings"

	"github.com/creack/pty"
)

// An Answer is the Keys to press at a question that holds the text To.
type Answer struct {
	To, Keys string
}

// The keys that give no answer.
const (
	CtrlC = "\x03"
	CtrlD = "\x04"
)

var questionPrompt = regexp.MustCompile(`(?m)^Type .*: `)

// Run runs cmd on a new pseudo-terminal, and returns all that was shown on it.
// It fails unless exactly these questions come, in this order. The exit code is left in cmd.
func Run(cmd *exec.Cmd, answers ...Answer) (screen string, err error) {
	return RunAt(questionPrompt, cmd, answers...)
}

// RunAt is [Run] for a command whose questions end in another prompt.
func RunAt(prompt *regexp.Regexp, cmd *exec.Cmd, answers ...Answer) (screen string, err error) {
	terminal, err := pty.Start(cmd)
	if err != nil {
		return "", err
	}
	answered := 0 // how much of the screen
	for buffer := make([]byte, 4096); err == nil; {
		n, ended := terminal.Read(buffer)
		screen += strings.ReplaceAll(string(buffer[:n]), "\r", "")
		if ended != nil {
			break
		}
		switch question := screen[answered:]; {
		case !prompt.MatchString(question):
		case len(answers) == 0 || !strings.Contains(question, answers[0].To):
			err = errors.Join(fmt.Errorf("an unexpected question: %q", question), cmd.Process.Kill())
		default:
			_, err = terminal.WriteString(answers[0].Keys)
			answers = answers[1:]
			answered = len(screen)
		}
	}
	_, _ = terminal.Close(), cmd.Wait()
	if err == nil && len(answers) > 0 {
		err = fmt.Errorf("no question held %q", answers[0].To)
	}
	return screen, err
}
