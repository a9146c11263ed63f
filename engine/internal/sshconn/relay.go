package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
)

// A relay passes a child's questions to an attempt, and ends the child once an
// answer is lacking: ssh would go on with an empty password.
type relay struct {
	attempt *attempt
	child   *child
	askpass *askpass // nil unless it is taking questions
	lacking error
}

func (a *attempt) newRelay() (*relay, error) {
	c, err := newChild()
	return &relay{attempt: a, child: c}, err
}

// start runs argv with the streams of cmd. Unless it fails, finish must follow.
// With no answers to give, it leaves the questions to the user's own askpass program, if there is one.
func (r *relay) start(cmd *exec.Cmd, answering bool, argv ...string) (err error) {
	cmd.Env = r.attempt.options.environment()
	if answering || os.Getenv("SSH_ASKPASS") == "" {
		r.askpass, err = startAskpass(r.child.folder, r.answer)
		if err == nil {
			cmd.Env = append(cmd.Env, r.askpass.environment()...)
		}
	}
	if err == nil {
		err = r.child.start(cmd, argv)
	}
	if err != nil {
		r.child.close()
		return errors.Join(err, r.finish())
	}
	return nil
}

func (r *relay) answer(prompt string) string {
	answer, err := r.attempt.answerOpenSSH(prompt)
	if err != nil && answer == "" && !strings.HasPrefix(prompt, passphrasePrompt) {
		r.lacking = fmt.Errorf("ssh asked %q, and %w", strings.TrimSpace(prompt), err)
		r.child.close()
		select {
		case <-r.child.exited:
		case <-r.attempt.interview.ctx.Done():
		}
	}
	return answer
}

// finish takes no more questions, and says why one went unanswered, if one did.
func (r *relay) finish() (lacking error) {
	if r.askpass != nil {
		r.askpass.stop()
		r.askpass = nil
	}
	return r.lacking
}

// unanswered explains a login that finish has found lacking.
func (a *attempt) unanswered(lacking error) error {
	advice := "check the password"
	if errors.Is(lacking, errNoTerminal) {
		advice = "run this on a terminal, or log in with a key"
	}
	return fmt.Errorf("cannot log in to %s: %w; %s", a.endpoint(), lacking, advice)
}

// accountPrompt matches how ssh asks for a password, and how it passes on a server's prompt.
var accountPrompt = regexp.MustCompile(`(?s)^(?:(\S+@\S+)'s (password): |\((\S+@\S+)\) (.*))$`)

// answerOpenSSH answers a prompt of ssh. The host's own password goes only to a
// prompt that names it, since the ssh of a ProxyCommand asks here too.
func (a *attempt) answerOpenSSH(prompt string) (string, error) {
	i, question := a.interview, strings.TrimSpace(prompt)
	parts := accountPrompt.FindStringSubmatch(prompt)
	switch {
	case parts != nil && !asksForPassword(parts[2]+parts[4]):
		return i.oneTime(question)
	case parts != nil && a.options.OpenSSH && parts[1]+parts[3] == a.User+"@"+cmp.Or(a.hostKeyAlias, a.Address):
		return i.password(a.account().loginLock(a.Password))
	case parts != nil, strings.HasPrefix(prompt, passphrasePrompt):
		return i.password(lock{id: "prompt " + prompt, question: question, indirect: true})
	case strings.Contains(prompt, "(yes/no"):
		if err := i.confirm(question); err != nil {
			return "no", err
		}
		return "yes", nil
	}
	return i.oneTime(question)
}

const passphrasePrompt = "Enter passphrase for "
