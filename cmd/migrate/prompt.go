package main

import (
	"bufio"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/progress"
)

// prompt asks the operator, if there is one at a terminal.
type prompt struct {
	terminal bool
	logins   *engine.Prompter // nil without a terminal
	fd       int
	in       *bufio.Reader
	console  *progress.Console
	stop     <-chan struct{}
	asking   sync.Mutex // a watch may have to log in while a checkpoint asks
}

func newPrompt(in *os.File, console *progress.Console, stop <-chan struct{}) *prompt {
	p := &prompt{fd: int(in.Fd()), in: bufio.NewReader(in), console: console, stop: stop}
	p.terminal = term.IsTerminal(p.fd)
	if p.terminal {
		p.logins = engine.NewPrompter(p.secret, p.confirm)
	}
	return p
}

// confirm takes only a whole "yes", so that a stray key approves nothing.
func (p *prompt) confirm(question string) bool {
	p.asking.Lock()
	defer p.asking.Unlock()
	if !p.terminal || p.stopped() {
		return false
	}
	return strings.EqualFold(strings.TrimSpace(p.console.Ask(question, "Type yes to go on, or no: ", p.read)), "yes")
}

// secret turns echo off before it shows the question, and on again even if the run is told to stop.
func (p *prompt) secret(question string) string {
	p.asking.Lock()
	defer p.asking.Unlock()
	usual, err := unix.IoctlGetTermios(p.fd, getTermios)
	if err != nil || p.stopped() {
		return ""
	}
	silent := *usual
	silent.Lflag = silent.Lflag&^unix.ECHO | unix.ECHONL
	if unix.IoctlSetTermios(p.fd, setTermios, &silent) != nil {
		return ""
	}
	defer func() { _ = unix.IoctlSetTermios(p.fd, setTermios, usual) }()
	answer, whole := strings.CutSuffix(p.console.Ask(question, "Type it (it is not shown), or Ctrl-D to go without: ",
		p.read), "\n")
	if !whole {
		return ""
	}
	return answer
}

func (p *prompt) stopped() bool {
	select {
	case <-p.stop:
		return true
	default:
		return false
	}
}

// read returns a line, or nothing if the run is told to stop.
func (p *prompt) read() string {
	answer := make(chan string, 1)
	go func() {
		line, _ := p.in.ReadString('\n') // the end of input is not a yes
		answer <- line
	}()
	select {
	case line := <-answer:
		return line
	case <-p.stop:
		return ""
	}
}
