package sshconn

import (
	"errors"
	"fmt"
	"strings"
)

// A sudoDialogue gives sudo a password if it asks for one, and only then, so
// that no password ever reaches a shell.
type sudoDialogue struct {
	interview *interview
	lock      lock
	marker    string
	sent      []string
}

// command suits any login shell. The marker is split in case that shell repeats the line.
func (d *sudoDialogue) command() string {
	split := d.marker[:1] + "'" + d.marker[1:]
	return "sudo -S -p " + split + "P' /bin/sh -c 'printf %s " + d.marker[:1] + " " + d.marker[1:] +
		"R >&2; exec /bin/sh'"
}

// converse returns once the shell is ready or the session has ended. said gets all else that it reads.
func (d *sudoDialogue) converse(s *shell, said *capture) (ready bool, err error) {
	for s.stderr.copyUntil(said, d.marker) == nil {
		kind, err := s.stderr.next()
		if err != nil || kind == 'R' {
			return err == nil, nil
		}
		password, err := d.interview.password(d.lock)
		switch {
		case errors.Is(err, errWrongPassword):
			return false, fmt.Errorf("sudo did not accept the password of %s; check it", s.client.account)
		case err != nil:
			return false, fmt.Errorf("sudo needs a password, and %w; %s", err, sudoPasswordAdvice)
		}
		d.sent = append(d.sent, password)
		s.send(password + "\n")
	}
	return false, nil
}

// scrub removes the passwords from what the host said.
func (d *sudoDialogue) scrub(said string) string {
	for _, password := range d.sent {
		said = strings.ReplaceAll(said, password, "(sensitive)")
	}
	return said
}

// sudoLogs is a condition for the shell that sudo has started. With no terminal, sudo puts a pipe of its own between
// the session and that shell only to record it, whichever rule, plugin or log server has asked for that.
const sudoLogs = `( p=$PPID top=$$; while read -r _ name _ parent _ <"/proc/$p/stat" && [ "$name" = "(sudo)" ]; ` +
	`do top=$p p=$parent; done; [ -e "/proc/$top/fd/0" ] && ` +
	`{ [ ! "/proc/$top/fd/0" -ef /proc/$$/fd/0 ] || [ ! "/proc/$top/fd/1" -ef /proc/$$/fd/1 ]; } ) 2>/dev/null`

var errSudoLogs = errors.New("sudo records the input or output of its commands here, so every key, secret and " +
	"snapshot that passes would land in its log. Give this user the tags NOLOG_INPUT and NOLOG_OUTPUT in sudoers, " +
	"or log in as root. To accept it, add --allow-sudo-log")

const sudoPasswordAdvice = "run this on a terminal, set ansible_become_password in an Ansible inventory, " +
	"or give this user NOPASSWD in sudoers"
