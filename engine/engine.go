// Package engine plans, applies, resumes and rolls back playbooks.
//
// It knows no kind of step and prints nothing. A program gives an [Engine] its kinds, usually steps.All() and perhaps
// some of its own, and renders the [Plan], [Event] and [Status] values that come back. Those, and the errors, have had
// their secrets removed.
package engine

import (
	"io/fs"
	"time"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/inventory/ansible"
	"github.com/migrate/migrate/engine/internal/platform"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/internal/store"
)

// Engine runs playbooks. Only Kinds and StateDir are required.
type Engine struct {
	Kinds    []Kind
	StateDir string // holds the journals
	Bundled  fs.FS  // playbooks that can be named, a directory each
	Operator string // who is running, as locks and journals will say
	Reason   string // why, such as a ticket's number, for the journal and the report

	Home        string // the directory that ~ stands for, and that holds .ssh
	AgentSocket string // the SSH agent, if there is one
	// OpenSSH has the ssh program make the connections, in place of the built-in client.
	OpenSSH bool
	// AllowSudoLog accepts a host whose sudo records all input and output, and with that any key or secret.
	AllowSudoLog bool
	// Prompter asks for what a login lacks. If nil, such a login fails.
	Prompter *Prompter
	// Vault opens an Ansible inventory. If nil, only the passwords that ansible.cfg and the environment name are tried.
	Vault *Vault
	// Pipes, if not nil, keeps what has been read from pipes, so that several calls can take one inventory from one.
	Pipes map[string][]byte

	// HostWait is how long a run waits for a host that does not answer. The default is [DefaultHostWait], and a
	// negative time means not at all.
	HostWait time.Duration

	// Observe receives events, one at a time. The run waits for it.
	Observe func(Event)
	// Trace adds an event for each command, other than a watch's.
	Trace bool
	// Review sees the plan of an apply, resume or rollback before anything changes, also when it has no work, and
	// refuses it by returning an error. If nil, every plan is accepted.
	Review func(*Plan) error
	// Approve answers for a checkpoint that asks, or an irreversible step. If it is nil or says no, the run pauses.
	Approve func(Question) bool
	// TakeOver sees a run that was found on the hosts, before its controller is fenced, and refuses by returning an
	// error. If nil, it is taken over.
	TakeOver func(*Status) error
	// Stop, once closed, ends a run after the steps in flight. Cancelling the context ends it at once.
	Stop <-chan struct{}

	simulated *world // only in tests
}

// DefaultHostWait leaves time for a reboot.
const DefaultHostWait = 5 * time.Minute

// world is all that the engine touches besides its inputs.
type world struct {
	platform   platform.Platform
	disk       store.Disk
	newNetwork func() host.Network
}

func (e *Engine) world() world {
	if e.simulated != nil {
		return *e.simulated
	}
	options := sshconn.Options{
		AgentSocket:  e.AgentSocket,
		Home:         e.Home,
		OpenSSH:      e.OpenSSH,
		AllowSudoLog: e.AllowSudoLog,
	}
	if e.Prompter != nil {
		options.Prompter = e.Prompter.logins
	}
	return world{
		platform:   platform.Real{Prompter: options.Prompter},
		disk:       store.Dir(e.StateDir),
		newNetwork: func() host.Network { return host.NewSSH(options) },
	}
}

// Input names a playbook and what it runs on.
type Input struct {
	Playbook  string // a file, a directory with main.hcl, or a bundled name
	Inventory string // a file in any form, a directory of Ansible's files, or hosts with commas between them
	Variables Variables
	Groups    Groups
	// Lost is the hosts that the operator vouches to be gone. No block runs for them, and they are not contacted.
	Lost []string
	// Approved is, for [Engine.Plan], the names of unplanned changes. An apply has them in its options.
	Approved []string
}

// Prompter asks the operator what a login lacks: a key's passphrase, a login or sudo password, or whether an unknown
// host key is the right one. It keeps the answers in memory, so engines that share one ask nothing twice.
type Prompter struct {
	logins *sshconn.Prompter
}

// NewPrompter returns one that calls secret and confirm, never two at a time.
// secret must not echo, and returns "" to refuse. A question may hold a server's words.
func NewPrompter(secret func(question string) string, confirm func(question string) bool) *Prompter {
	return &Prompter{sshconn.NewPrompter(secret, confirm)}
}

// Vault gets the passwords for what is encrypted in an Ansible inventory, beside those that ansible.cfg and the
// environment name. It keeps them in memory, so engines that share one ask nothing twice.
type Vault struct {
	passwords ansible.Vault
}

// NewVault takes what Ansible's --vault-id does: each a file, a script or "prompt", perhaps after LABEL@. ask is called
// when none of them opens something that is needed. It must not echo, returns "" to refuse, and may be nil.
func NewVault(ids []string, ask func(question string) string) *Vault {
	return &Vault{ansible.Vault{IDs: ids, Ask: ask}}
}
