package sshconn

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"

	sh "github.com/migrate/migrate/internal/shell"
)

//go:embed shell.sh
var shellLibrary string

var errNoSession = errors.New("sshd refuses to open a session; check its MaxSessions")

// startShell opens a session on c and starts the long-lived shell in it.
func startShell(ctx context.Context, c *client, config Config, options Options) (_ *shell, outcome error) {
	i := options.Prompter.begin(ctx, options.ConnectTimeout, "see whether a login script or sudo hangs")
	defer func() { i.end(outcome) }()
	ctx = i.ctx

	// Nothing in the library takes a context, and all of it can block on the
	// network. The session closes when the attempt is given up.
	wanted, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	var (
		s    *shell
		keep func() bool
	)
	done := make(chan error, 1)
	go func() {
		var err error
		s, err = openSession(c, options)
		if err == nil {
			keep = context.AfterFunc(wanted, s.close)
			err = s.login(config, i)
		}
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
		keep()
		return s, nil
	case <-ctx.Done():
		return nil, interrupted(ctx, c.endpoint)
	}
}

func openSession(c *client, options Options) (*shell, error) {
	channel, requests, err := c.OpenChannel("session", nil)
	if _, refused := errors.AsType[*ssh.OpenChannelError](err); refused {
		return nil, errNoSession
	}
	if err != nil {
		return nil, unreachable(c.endpoint, errDropped)
	}
	s := &shell{
		options: options,
		client:  c,
		channel: channel,
		stdout:  newStream(channel),
		stderr:  newStream(channel.Stderr()),
		ended:   make(chan struct{}),
	}
	go func() {
		defer close(s.ended)
		for request := range requests {
			s.exited = s.exited || strings.HasPrefix(request.Type, "exit-")
			_ = request.Reply(false, nil)
		}
	}()
	return s, nil
}

// login starts the shell and skips whatever the login prints.
func (s *shell) login(config Config, i *interview) error {
	// The user's login shell parses this line, and may be fish or csh.
	command := "/bin/sh"
	sudo := &sudoDialogue{interview: i, lock: s.client.account.sudoLock(config.SudoPassword), marker: newMarker()}
	withPassword := config.Sudo && (i.canAsk || config.SudoPassword != "")
	if withPassword {
		command = sudo.command()
	} else if config.Sudo {
		command = "sudo -n /bin/sh"
	}
	accepted, err := s.channel.SendRequest("exec", true, ssh.Marshal(struct{ Command string }{command}))
	if err != nil {
		return unreachable(s.client.endpoint, errDropped)
	}
	if !accepted {
		return errors.New("sshd refuses to run commands for this user; log in as one with a shell")
	}

	stdout, stderr := capture{limit: 64 << 10}, capture{limit: 64 << 10}
	started := true
	if withPassword {
		started, err = sudo.converse(s, &stderr)
		if err != nil {
			return err
		}
	}
	logged, opening := newMarker(), ""
	if config.Sudo && !s.options.AllowSudoLog {
		opening = sudoLogs + " && " + saying(logged) + "; "
	}
	if !started {
		_ = s.stdout.copyUntil(&stdout, newMarker())
	} else if s.start(opening, &stdout, &stderr) == nil {
		if strings.Contains(string(stdout.data), logged) {
			return errSudoLogs
		}
		return nil
	}

	<-s.ended
	if !s.exited {
		return unreachable(s.client.endpoint, errDropped)
	}
	said := strings.TrimSpace(string(stdout.data) + "\n" + string(stderr.data))
	if i.waited.Load() && strings.Contains(said, "timed out") {
		return unreachable(s.client.endpoint, errImpatient)
	}
	return quoting("the host", sudo.scrub(said), errors.New(loginAdvice(config.Sudo, s.client.account.user, said)))
}

// saying returns a command that prints a marker. That is split in case something echoes its input.
func saying(marker string) string {
	return "printf %s " + marker[:1] + " " + marker[1:]
}

// start turns the session's shell into the long-lived one, and captures what came before, with the output of opening.
func (s *shell) start(opening string, stdout, stderr *capture) error {
	marker := newMarker()
	var reading sync.WaitGroup
	var stderrErr error
	reading.Go(func() { stderrErr = s.stderr.copyUntil(stderr, marker) })
	err := s.greet(opening, marker, stdout)
	reading.Wait()
	return errors.Join(err, stderrErr)
}

func (s *shell) greet(opening, marker string, noise *capture) error {
	// The first shell only starts the real one behind a relay, which discards
	// output once the connection is gone, so that no command dies of SIGPIPE.
	// It reads ahead, so nothing more may be sent until it has answered.
	say := saying(marker)
	sh := sh.Quote(s.options.sh)
	s.send(opening + "{ " + say + "; exec " + sh + "; } | { cat || exec cat >/dev/null; }; exit 1\n")
	if err := s.stdout.copyUntil(noise, marker); err != nil {
		return err
	}

	s.send(withoutComments(shellLibrary) + "_m_init " + sh + "; " + say +
		` >&4; printf %s "${BASH_VERSION:+bash}"; ` + say + "\n")
	kind := capture{limit: 64}
	err := s.stdout.copyUntil(&kind, marker)
	s.bash = string(kind.data) == "bash"
	return err
}

func withoutComments(script string) string {
	var b strings.Builder
	for line := range strings.Lines(script) {
		line = strings.TrimLeft(line, "\t")
		if !strings.HasPrefix(line, "#") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// loginAdvice turns what the host said as its shell failed to start into advice.
func loginAdvice(sudo bool, user, said string) string {
	mentions := func(phrases ...string) bool {
		for line := range strings.Lines(strings.ToLower(said)) {
			for _, phrase := range phrases {
				if sudo && strings.Contains(line, "sudo") && strings.Contains(line, phrase) {
					return true
				}
			}
		}
		return false
	}
	switch {
	case mentions("incorrect password", "incorrect authentication"):
		return "sudo did not accept the password; check it"
	case mentions("password is required", "authentication is required"):
		return fmt.Sprintf("sudo needs a password, and %v; %s", errNoTerminal, sudoPasswordAdvice)
	case mentions("must have a tty", "terminal is required", "no tty present"):
		return fmt.Sprintf(`sudoers has requiretty, and commands get no terminal; `+
			`add "Defaults:%s !requiretty" to it, or log in as root`, user)
	case mentions(": not found", "command not found", "unknown command"):
		return "sudo is not installed; install it, or log in as root and turn sudo off"
	case sudo:
		return `cannot start a shell under sudo; check that "sudo -n /bin/sh" works for this user`
	}
	return "cannot start a shell; check that this user has a login shell and no forced command"
}
