package sshconn

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// askpassScript is what ssh runs to ask a question. Only builtins handle the answer,
// which keeps it out of every argv. A mere notice, such as to touch a token, gets none.
const askpassScript = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" != none ] && [ -p "${0%/*}/questions" ] || exit 1
printf '?%s\0' "$1" >"${0%/*}/questions"
IFS= read -r answer <"${0%/*}/answers" && [ "$answer" ] && printf '%s\n' "$answer"
`

// An askpass brings the questions of an ssh that we have started to the operator, through two FIFOs.
type askpass struct {
	program            string
	questions, answers *os.File
	done               chan struct{}
}

func startAskpass(folder string, answer func(prompt string) string) (*askpass, error) {
	a := &askpass{program: filepath.Join(folder, "askpass"), done: make(chan struct{})}
	syscall.ForkLock.RLock() // a fork while the file is open for writing would make it "busy" to run
	err := os.WriteFile(a.program, []byte(askpassScript), 0o700)
	syscall.ForkLock.RUnlock()
	var questionsErr, answersErr error
	a.questions, questionsErr = openFIFO(filepath.Join(folder, "questions"))
	a.answers, answersErr = openFIFO(filepath.Join(folder, "answers"))
	if err = errors.Join(err, questionsErr, answersErr); err != nil {
		_ = a.questions.Close()
		_ = a.answers.Close()
		return nil, err
	}
	go func() {
		defer close(a.done)
		for questions := bufio.NewReader(a.questions); ; {
			message, _ := questions.ReadString(0)
			prompt, asked := strings.CutPrefix(strings.TrimSuffix(message, "\x00"), "?")
			if !asked {
				return
			}
			_, _ = io.WriteString(a.answers, answer(prompt)+"\n") // an empty line is a refusal
		}
	}()
	return a, nil
}

// openFIFO opens both ends, so that neither side waits for the other to open it.
func openFIFO(path string) (*os.File, error) {
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR, 0)
}

func (a *askpass) environment() []string {
	// Before 8.4, ssh runs the program only if DISPLAY has some value.
	return []string{
		"SSH_ASKPASS=" + a.program, "SSH_ASKPASS_REQUIRE=force", "DISPLAY=" + cmp.Or(os.Getenv("DISPLAY"), ":"),
	}
}

// stop waits for a question that is open. Later ones fail.
func (a *askpass) stop() {
	_ = os.Remove(a.questions.Name())
	_, _ = a.questions.Write([]byte{0}) // on macOS, closing a FIFO does not end a read
	<-a.done
	_ = a.questions.Close()
	_ = a.answers.Close()
}
