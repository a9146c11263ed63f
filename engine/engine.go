// Package engine plans, applies, resumes and rolls back playbooks.
//
// It knows no kind of step and prints nothing. A program gives an [Engine] its
// kinds, usually steps.All() and perhaps some of its own, and renders the
// [Plan], [Event] and [Status] values that come back. Those, and the errors,
// have had secrets removed.
package engine

import (
	"io/fs"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// Engine runs playbooks. Only Kinds and StateDir are required.
type Engine struct {
	Kinds    []Kind
	StateDir string // holds the journals
	Bundled  fs.FS  // playbooks that can be named, a folder each
	Operator string // who is running, as locks and journals will say

	Home        string // the folder that ~ stands for, and that holds .ssh
	AgentSocket string // the SSH agent, if there is one
	// OpenSSH has the ssh program make the connections, in place of the built-in client.
	OpenSSH bool
	// Prompter asks for what a login lacks. If nil, such a login fails.
	Prompter *Prompter
	// Vault opens an Ansible inventory. If nil, only the passwords that ansible.cfg and the environment name are tried.
	Vault *Vault

	// Observe receives events, one at a time. The run waits for it.
	Observe func(Event)
	// Trace adds an event for each command, other than a watch's.
	Trace bool
	// Review sees the plan of an apply, resume or rollback before anything
	// changes, also when it has no work, and refuses it by returning an error.
	// If nil, every plan is accepted.
	Review func(*Plan) error
	// Approve answers for a checkpoint that asks, or an irreversible step. If it
	// is nil or says no, the run pauses.
	Approve func(Question) bool
	// TakeOver sees a run that was found on the hosts, before its controller is
	// shut out, and refuses by returning an error. If nil, it is taken over.
	TakeOver func(*Status) error
	// Stop, once closed, ends a run after the steps in flight. Cancelling the
	// context ends it at once.
	Stop <-chan struct{}
}

// Question is a point at which a run needs consent.
type Question struct {
	Name         string `json:"name"`
	Text         string `json:"text"`
	Irreversible bool   `json:"irreversible,omitempty"`
}

// Summary introduces a bundled playbook.
type Summary struct {
	Name        string
	Description string
}

// List describes the bundled playbooks.
func (e *Engine) List() ([]Summary, error) {
	topics, err := e.bundledTopics()
	var all []Summary
	for _, topic := range topics {
		all = append(all, Summary{Name: topic.Name, Description: topic.Summary})
	}
	return all, err
}

func (e *Engine) finder() playbook.Finder {
	return playbook.Finder{Bundled: e.Bundled}
}
