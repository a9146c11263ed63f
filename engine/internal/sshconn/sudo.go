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

const sudoPasswordAdvice = "run this on a terminal, set ansible_become_password in an Ansible inventory, " +
	"or give this user NOPASSWD in sudoers"
