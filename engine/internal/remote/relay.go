package remote

import (
	"cmp"
	"errors"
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
func (r *relay) start(cmd *exec.Cmd, asking bool, argv ...string) (err error) {
	cmd.Env = r.attempt.options.environment()
	if asking {
		if r.askpass, err = startAskpass(r.child.folder, r.answer); err == nil {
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
		r.lacking = err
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
