package sshtest

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// offerPasswords adds the methods that the server's Config asks for.
func (s *Server) offerPasswords(config *ssh.ServerConfig) {
	if s.config.Password != "" {
		config.PasswordCallback = func(_ ssh.ConnMetadata, password []byte) (*ssh.Permissions, error) {
			return s.judge(string(password), s.config.Password)
		}
	}
	if s.config.Code != "" {
		config.KeyboardInteractiveCallback = func(_ ssh.ConnMetadata, ask ssh.KeyboardInteractiveChallenge) (
			*ssh.Permissions, error) {
			answers, err := ask("", "", []string{"Verification code: "}, []bool{false})
			if err != nil {
				return nil, err
			}
			return s.judge(answers[0], s.config.Code)
		}
	}
}

func (s *Server) judge(got, want string) (*ssh.Permissions, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tried = append(s.tried, got)
	if got != want {
		return nil, errors.New("wrong password")
	}
	return &ssh.Permissions{}, nil
}

// Tried returns the passwords and codes that clients have sent so far.
func (s *Server) Tried() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.tried)
}

const sudoScript = `#!/bin/sh
[ "$1 $2" = '-S -p' ] || { echo 'sudo: a password is required' >&2; exit 1; }
prompt=$3
shift 3
for _ in 1 2 3; do
	printf %s "$prompt" >&2
	IFS= read -r password || exit 1
	printf '%s\n' "$password" >>"$0.tried"
	[ "$password" = "$(cat "$0.password")" ] && exec "$@"
	echo 'Sorry, try again.' >&2
done
echo 'sudo: 3 incorrect password attempts' >&2
exit 1
`

// WriteSudo puts a fake for sudo in dir, which wants a password and grants nothing. It logs each try to sudo.tried
// there.
func WriteSudo(dir, password string) error {
	syscall.ForkLock.RLock() // a fork while the file is open for writing would make it "busy" to run
	defer syscall.ForkLock.RUnlock()
	sudo := filepath.Join(dir, "sudo")
	return errors.Join(os.WriteFile(sudo, []byte(sudoScript), 0o700),
		os.WriteFile(sudo+".password", []byte(password), 0o600))
}
