// Package sshconn runs shell scripts and opens TCP connections on hosts, over
// SSH, and on the controller itself.
//
// A host gets one connection, one session and one long-lived /bin/sh, so that a
// command costs one round trip. shell.sh is the host's half of that protocol
// and shell.go the controller's.
//
// The connection is made by the built-in client (handshake.go) or by OpenSSH
// (master.go), with the same settings (settings.go) and questions (prompter.go).
//
// Nothing here replays a command. An error that wraps [ErrLost] leaves the
// outcome unknown, and the caller must look at the host to learn it.
package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"strconv"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

var (
	// ErrLost means that the command was perhaps sent and no reply came. It may
	// have run, or be running still. Never replay it.
	ErrLost = errors.New("the command's outcome is unknown")

	// ErrTimeout means that the context's deadline passed and the host killed
	// the command. The Result holds the output so far.
	ErrTimeout = errors.New("the command timed out and was killed")

	// ErrTooMuchOutput means that the command printed more than the limit, and
	// was killed if it was still running. The Result is empty.
	ErrTooMuchOutput = errors.New("the command printed too much and was stopped")

	// ErrUnreachable means that connecting failed for a reason that may pass,
	// unlike a refused login or a wrong host key. Nothing was sent.
	ErrUnreachable = errors.New("cannot connect")

	// ErrRefused means that the target of Dial answered with a TCP reset. It is
	// never about the SSH port.
	ErrRefused = kind.ErrRefused

	// ErrNoForwarding means that sshd forbids the tunnel that Dial asked for.
	ErrNoForwarding = errors.New(`sshd forbids TCP forwarding; set "AllowTcpForwarding yes" (or "local") ` +
		"in its sshd_config, or start Dropbear without -j, and check PermitOpen and the key's options in " +
		"authorized_keys")

	errClosed = errors.New("the connection has been closed")
)

// Config says how to reach a host. Where OpenSSH is installed, ssh_config fills
// in what it leaves open, ahead of the defaults that are named here.
type Config struct {
	Address string `json:"address"`
	// Port defaults to 22.
	Port int `json:"port,omitempty"`
	// User defaults to the controller's user.
	User string `json:"user,omitempty"`
	// IdentityFile is absolute. Empty means the agent and ~/.ssh/id_*. A .pub
	// file selects that key in the agent.
	IdentityFile string `json:"identity_file,omitempty"`
	// KnownHostsFile is absolute. Empty means ~/.ssh/known_hosts and
	// /etc/ssh/ssh_known_hosts.
	KnownHostsFile        string `json:"known_hosts_file,omitempty"`
	InsecureIgnoreHostKey bool   `json:"insecure_ignore_host_key,omitempty"`
	// Sudo runs every command as root.
	Sudo bool `json:"sudo,omitempty"`
	// Jump is the host to connect through. It may have a Jump of its own.
	Jump *Config `json:"jump,omitempty"`
	// Args are options as ssh takes them on its command line, such as -F, -J and -o.
	// The fields above win over them, and they win over ssh_config.
	Args []string `json:"args,omitempty"`
	// Password and SudoPassword are never stored. Without them, the operator is asked.
	Password     string `json:"-"`
	SudoPassword string `json:"-"`
}

// WithPaths returns the login with the paths of its files rewritten.
func (c Config) WithPaths(rewrite func(string) string) Config {
	c.IdentityFile = rewrite(c.IdentityFile)
	c.KnownHostsFile = rewrite(c.KnownHostsFile)
	if c.Jump != nil {
		c.Jump = new(c.Jump.WithPaths(rewrite))
	}
	return c
}

func (c Config) endpoint() string {
	return net.JoinHostPort(c.Address, strconv.Itoa(cmp.Or(c.Port, 22)))
}

// route is the same for Configs that log in to one account in one way.
func (c Config) route() string {
	jump := ""
	if c.Jump != nil {
		jump = c.Jump.route()
	}
	c.Jump, c.Sudo, c.Password, c.SudoPassword = nil, false, "", ""
	return fmt.Sprintf("%#v via %s", c, jump)
}

// Options are the settings that the connections of a [Pool] share.
type Options struct {
	// AgentSocket is the value of SSH_AUTH_SOCK. Empty means no agent.
	AgentSocket string
	// Home holds the .ssh folder. Empty means that there is none.
	// If it is not the user's own, ssh reads no configuration but the one in there.
	Home string
	// OpenSSH has the ssh program make the connections.
	OpenSSH bool
	// AllowSudoLog accepts a host whose sudo records all that passes the shell.
	AllowSudoLog bool
	// Prompter asks for what a login lacks. Nil means that there is nobody to ask.
	Prompter *Prompter

	// MaxHandshakes caps parallel handshakes. The default, 10, is what sshd's
	// default MaxStartups admits.
	MaxHandshakes int
	// ConnectTimeout bounds each attempt to connect and log in, and the start
	// of the shell. The default is 30 s.
	ConnectTimeout time.Duration
	// AnswerTimeout is how long a host may take to accept a connection and send its first byte. A connection that is
	// silent for as long is reported. The default is 10 s.
	AnswerTimeout time.Duration
	// KeepAlive is the time between probes of a connection. The default is 5 s.
	KeepAlive time.Duration
	// MaxSilence is how long a host may send nothing before its connection is
	// closed. The default is six times KeepAlive.
	MaxSilence time.Duration
	// KillGrace is how long after a deadline Run waits for the host to report
	// that it killed the command. The default is 15 s.
	KillGrace time.Duration
	// MaxOutput caps a command's stdout, and its stderr. The default is 64 MiB.
	MaxOutput int

	sh               string // stands in for /bin/sh on the host, to test other shells
	ssh              string // stands in for OpenSSH's program
	systemKnownHosts string // stands in for the machine's file
}

const defaultMaxOutput = 64 << 20

func (o Options) withDefaults() Options {
	o.MaxHandshakes = cmp.Or(o.MaxHandshakes, 10)
	o.ConnectTimeout = cmp.Or(o.ConnectTimeout, 30*time.Second)
	o.AnswerTimeout = cmp.Or(o.AnswerTimeout, 10*time.Second)
	o.KeepAlive = cmp.Or(o.KeepAlive, 5*time.Second)
	o.MaxSilence = cmp.Or(o.MaxSilence, 6*o.KeepAlive)
	o.KillGrace = cmp.Or(o.KillGrace, 15*time.Second)
	o.MaxOutput = cmp.Or(o.MaxOutput, defaultMaxOutput)
	o.sh = cmp.Or(o.sh, "/bin/sh")
	o.ssh = cmp.Or(o.ssh, "ssh")
	o.systemKnownHosts = cmp.Or(o.systemKnownHosts, "/etc/ssh/ssh_known_hosts")
	if o.Prompter == nil {
		o.Prompter = NewPrompter(nil, nil)
	}
	return o
}
