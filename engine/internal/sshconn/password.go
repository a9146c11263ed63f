package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// maxQuestions is how often the operator is asked for one password.
const maxQuestions = 3

var errWrongPassword = errors.New("the password was refused")

// A lock is something that a password opens.
type lock struct {
	id       string
	question string
	given    string // by the inventory
	// family names the locks that may be tried with each other's passwords. Empty means none.
	family string
	// sibling is the ID of a lock on the same host, which has seen its password anyway.
	sibling string
	// indirect means that the login can fail although this password was right.
	indirect bool
}

// An account is a user on a host.
type account struct {
	id             string // the same in every pool
	user, endpoint string
	jump           bool
	// verified means that known_hosts or the operator vouches for the host's key.
	verified bool
}

func (a account) String() string { return a.user + "@" + a.endpoint }

// family keeps a password from hosts that may be impostors, and from crossing
// between jump hosts and those behind them.
func (a account) family(purpose string) string {
	if !a.verified {
		return ""
	}
	return fmt.Sprintf("%s family %q %t", purpose, a.user, a.jump)
}

func (a account) loginLock(given string) lock {
	return lock{
		id:       "login " + a.id,
		question: fmt.Sprintf("Enter the password of %s.", a),
		given:    given,
		family:   a.family("login"),
	}
}

func (a account) sudoLock(given string) lock {
	return lock{
		id: "sudo " + a.id, question: fmt.Sprintf("Enter the sudo password of %s.", a), given: given,
		family: a.family("sudo"), sibling: a.loginLock("").id,
	}
}

var (
	passwordPrompt = regexp.MustCompile(`(?i)\bpassword\b`)
	otherPrompt    = regexp.MustCompile(`(?i)\b(one.time|t?otp|oath|token|code|passcode|new)\b`)
)

// asksForPassword tells a server's prompt for the lasting password from any other.
func asksForPassword(prompt string) bool {
	return passwordPrompt.MatchString(prompt) && !otherPrompt.MatchString(prompt)
}

// passwordMemory is what has been learnt about a lock. Wrong tries can lock an
// account, so none is repeated.
type passwordMemory struct {
	current   string // the last one tried, unless it was refused
	refused   []string
	questions int // since one last worked
	declined  bool
}

// password returns the next password to try. To be asked for a lock again is to
// learn that the last one was wrong.
func (i *interview) password(l lock) (string, error) {
	p := i.prompter
	i.mu.Lock()
	if last, ok := i.pending[l]; ok {
		delete(i.pending, l)
		p.judge(l, last, false)
	}
	i.mu.Unlock()

	answer, err := p.recall(l), error(nil)
	if answer == "" {
		err = i.withTurn(func() (err error) {
			answer = p.recall(l)
			if answer == "" { // another login may have learnt it meanwhile
				answer, err = p.ask(l)
			}
			return err
		})
	}
	if errors.Is(err, errNoTerminal) && len(p.memory(l).refused) > 0 {
		err = errWrongPassword
	}
	if err != nil {
		return "", err
	}
	// A YAML block ends with a line break. Any other would send the rest to whatever reads next.
	line := strings.TrimSuffix(answer, "\n")
	if strings.Contains(line, "\n") {
		return "", errors.New("the password holds a line break")
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.pending[l] = answer
	return line, nil
}

// judge gives the verdict on all passwords that are waiting for one.
func (i *interview) judge(right bool) {
	i.mu.Lock()
	defer i.mu.Unlock()
	for l, password := range i.pending {
		if right || !l.indirect {
			i.prompter.judge(l, password, right)
			delete(i.pending, l)
		}
	}
}

// recall returns a password that is worth a try, or "".
func (p *Prompter) recall(l lock) (password string) {
	p.update(l, func(m *passwordMemory) {
		switch {
		case m.current != "":
			password = m.current
		case l.given != "" && !slices.Contains(m.refused, l.given):
			password = l.given
		case len(m.refused) == 0: // a lock gets one guess
			password = cmp.Or(p.proven[l.family], p.proven[l.sibling])
		}
	})
	return password
}

// ask needs the turn.
func (p *Prompter) ask(l lock) (string, error) {
	question, known := l.question, p.memory(l)
	switch {
	case known.declined:
		return "", errNoAnswer
	case known.questions == maxQuestions:
		return "", errWrongPassword
	case known.questions > 0:
		question = "That was not accepted. " + question
	}
	answer := p.secret(question)
	p.update(l, func(m *passwordMemory) {
		m.current = answer
		m.declined = answer == ""
		m.questions++
	})
	if answer == "" {
		return "", errNoAnswer
	}
	return answer, nil
}

func (p *Prompter) judge(l lock, password string, right bool) {
	p.update(l, func(m *passwordMemory) {
		if !right {
			m.refused = append(m.refused, password)
			if m.current == password {
				m.current = ""
			}
			return
		}
		m.current = password
		m.questions = 0
		p.proven[l.id] = password
		if l.family != "" && password != l.given { // the inventory says for itself which hosts get a password
			p.proven[l.family] = password
		}
	})
}

func (p *Prompter) memory(l lock) (known passwordMemory) {
	p.update(l, func(m *passwordMemory) { known = *m })
	return known
}

func (p *Prompter) update(l lock, change func(*passwordMemory)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.passwords[l.id] == nil {
		p.passwords[l.id] = &passwordMemory{}
	}
	change(p.passwords[l.id])
}
