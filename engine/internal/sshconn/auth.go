package sshconn

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// usualMaxAuthTries is after how many refusals sshd hangs up by default.
const usualMaxAuthTries = 6

// An authenticator chooses each try of one login.
type authenticator struct {
	*settings
	interview *interview
	keys      *keyring
	conn      *watchedConn
	account   func() account // valid once the host key has been checked

	offered     int      // keys
	answers     int      // to prompts of any kind
	factors     int      // methods that have succeeded, where the server wants several
	allowed     []string // the methods that the server takes
	interactive int      // the number of answers when that method last began, plus one
	noPassword  error    // why there is none to try, or none more
	hungUp      bool
}

// next is an [ssh.ClientAuthCallback].
func (a *authenticator) next(state *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
	// The library goes on after a broken connection, which is no verdict on a password.
	a.hungUp = a.conn.broken.Load()
	if a.hungUp {
		return nil, errDropped
	}
	a.interview.judge(len(state.PartialSuccessMethods) > a.factors)
	a.factors = len(state.PartialSuccessMethods)
	a.allowed = state.AllowedMethods

	for _, method := range a.methods {
		switch {
		case !slices.Contains(a.allowed, method):
		case method == publicKeyMethod:
			if key := a.keys.key(a.offered); key != nil {
				a.offered++
				return ssh.PublicKeys(key), nil
			}
		case a.noPassword != nil:
		case !a.interview.canAsk && a.Password == "":
			a.noPassword = errNoTerminal
		case method == passwordMethod:
			return ssh.PasswordCallback(a.password), nil
		case a.interactive <= a.answers: // a server may offer this method and have no prompts
			a.interactive = a.answers + 1
			return ssh.KeyboardInteractive(a.challenge), nil
		}
	}
	return nil, nil
}

func (a *authenticator) password() (string, error) {
	return a.answered(a.interview.password(a.account().loginLock(a.Password)))
}

func (a *authenticator) answered(answer string, err error) (string, error) {
	a.noPassword = err
	if err == nil {
		a.answers++
	}
	return answer, err
}

func (a *authenticator) challenge(name, instruction string, prompts []string, _ []bool) ([]string, error) {
	answers := make([]string, len(prompts))
	for n, prompt := range prompts {
		var err error
		if asksForPassword(prompt) {
			answers[n], err = a.password()
		} else {
			text := strings.TrimSpace(strings.Join([]string{name, instruction, prompt}, "\n"))
			answers[n], err = a.answered(a.interview.oneTime(fmt.Sprintf("%s asks:\n%s", a.account(), text)))
		}
		if err != nil {
			return nil, err
		}
	}
	return answers, nil
}

// crowdedOut reports whether the server lost patience while the agent's keys were being offered.
func (a *authenticator) crowdedOut(err error) bool {
	tooMany := strings.Contains(strings.ToLower(err.Error()), "too many authentication failures")
	patienceLost := tooMany || a.hungUp && a.offered >= usualMaxAuthTries && !a.interview.waited.Load()
	return patienceLost && a.answers == 0 && slices.Contains(a.keys.sources, agentSource)
}

const (
	fullAgentAdvice = "name the right one with identity_file (its .pub file will do), " +
		"or with IdentityFile and IdentitiesOnly in ssh_config"
	passwordAdvice = "run this on a terminal, or set ansible_password in an Ansible inventory"
	keyAdvice      = "check user and identity_file, and that user's authorized_keys"
)

// refusal explains a login that the server has turned down with err.
func (a *authenticator) refusal(err error) error {
	advice := keyAdvice
	keys := fmt.Sprintf(" with %s", a.keys)
	otherwise := ", or " + keyAdvice
	if a.allowed != nil && !slices.Contains(a.allowed, publicKeyMethod) {
		keys, otherwise = "", ""
	}
	switch {
	case a.crowdedOut(err):
		advice = fmt.Sprintf("it hung up after %d keys, and the SSH agent holds %d; "+
			"%s, and check that user's authorized_keys", a.offered, len(a.keys.agent), fullAgentAdvice)
	case errors.Is(a.noPassword, errNoTerminal):
		advice = fmt.Sprintf("it would take a password, but %v; %s%s", a.noPassword, passwordAdvice, otherwise)
	case a.noPassword != nil:
		advice = fmt.Sprintf("%v; check the password%s", a.noPassword, otherwise)
	case a.answers > 0:
		advice = fmt.Sprintf("%v; check the password%s", errWrongPassword, otherwise)
	case slices.ContainsFunc(a.allowed, func(method string) bool {
		return method == "hostbased" || strings.HasPrefix(method, "gssapi")
	}):
		advice += "; for Kerberos or host-based login, use --ssh openssh"
	case len(a.keys.sources) == 0:
		advice = "set identity_file, or load a key with ssh-add"
	}
	detail := strings.TrimPrefix(err.Error(), "ssh: handshake failed: ")
	if !errors.Is(err, a.noPassword) &&
		!strings.Contains(detail, "no supported methods remain") {
		advice += " (" + detail + ")"
	}
	return fmt.Errorf("%s refused to log in %q%s; %s", a.endpoint(), a.User, keys, advice)
}
