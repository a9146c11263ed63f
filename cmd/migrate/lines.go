package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/term"
)

// lineReader returns the next line without its end, or [io.EOF].
type lineReader func(prompt string) (string, error)

const longestExpression = 64 << 10

var (
	errLineDropped       = errors.New("the line was dropped with Ctrl-C")
	errInterrupted       = errors.New("interrupted")
	errExpressionTooLong = fmt.Errorf("an expression is longer than the limit of %d KiB. "+
		"Look for a bracket that is not closed, or have file() read its data", longestExpression>>10)
)

// lineReader prompts on out if there is a terminal, and offers editing and history if that can show them.
func (p *prompt) lineReader(out io.Writer) lineReader {
	if p.terminal && term.IsTerminal(syscall.Stderr) && os.Getenv("TERM") != "dumb" {
		return p.editedLines(out)
	}
	scanner := bufio.NewScanner(p.in)
	scanner.Buffer(nil, longestExpression)
	return func(prompt string) (string, error) {
		if p.terminal {
			_, _ = io.WriteString(out, prompt)
		}
		return p.unlessStopped(func() (string, error) {
			switch {
			case scanner.Scan():
				return scanner.Text(), nil
			case errors.Is(scanner.Err(), bufio.ErrTooLong):
				return "", errExpressionTooLong
			case scanner.Err() != nil:
				return "", fmt.Errorf("cannot read the expressions: %w", scanner.Err())
			}
			return "", io.EOF
		})
	}
}

// editedLines has the terminal in raw mode only while a line is typed, so that logins can ask and Ctrl-C can interrupt.
func (p *prompt) editedLines(out io.Writer) lineReader {
	keys := &keyboard{Writer: out, in: p.in}
	editor := term.NewTerminal(keys, "")
	return func(prompt string) (string, error) {
		usual, err := term.MakeRaw(p.fd)
		if err != nil {
			return "", fmt.Errorf("cannot set up the terminal: %w", err)
		}
		defer func() { _ = term.Restore(p.fd, usual) }()
		if columns, rows, err := term.GetSize(p.fd); err == nil && columns > 0 {
			_ = editor.SetSize(columns, rows) // fails only if the screen is gone
		}
		editor.SetPrompt(prompt)
		return p.unlessStopped(func() (string, error) {
			keys.dropped = false
			line, err := editor.ReadLine()
			if err != nil {
				_, _ = io.WriteString(out, "\r\n")
			} else if keys.dropped {
				err = errLineDropped
			}
			return line, err
		})
	}
}

// keyboard makes Ctrl-C drop the line, where the editor would take it for the end of the input.
type keyboard struct {
	io.Writer
	in      *bufio.Reader
	dropped bool
}

// Read hands over one key at a time, so that what is typed ahead stays for whoever asks next.
func (k *keyboard) Read(buffer []byte) (int, error) {
	const ctrlC, eraseAndEnter = 3, "\x05\x15\r"
	key, err := k.in.ReadByte()
	if err != nil {
		return 0, err
	}
	if key == ctrlC {
		k.dropped = true
		return copy(buffer, eraseAndEnter), nil
	}
	return copy(buffer, []byte{key}), nil
}

// unlessStopped gives up on read once the program is told to stop.
func (p *prompt) unlessStopped(read func() (string, error)) (string, error) {
	if p.stopped() {
		return "", errInterrupted
	}
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return line, err
	case <-p.stop:
		return "", errInterrupted
	}
}
