package sshconn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	sh "github.com/migrate/migrate/internal/shell"
)

// throughMaster has OpenSSH connect and log in, and speaks to the host through its control socket.
func (a *attempt) throughMaster() (*client, error) {
	program, err := a.link.pool.openSSH()
	if err != nil {
		return nil, err
	}
	// Unless it may accept an unknown key, ssh asks for no password before the key is vouched for.
	a.verifier.verified.Store(!a.InsecureIgnoreHostKey && (a.unknownKey != acceptKey || len(a.verifier.recorded()) > 0))
	r, err := a.newRelay()
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(r.child.folder, "control")
	asking := a.interview.canAsk || a.Password != ""
	if err := r.start(&exec.Cmd{}, asking, a.masterCommand(program, socket, asking)...); err != nil {
		return nil, fmt.Errorf("cannot start ssh: %w", err)
	}
	stop := context.AfterFunc(a.interview.ctx, r.child.close)
	conn := awaitSocket(a.interview.ctx, socket, r.child.exited)
	lacking := r.finish()
	if conn == nil {
		return nil, a.explainMaster(&r.child.stderr, lacking)
	}
	master := masterConn{conn, r.child}
	session, channels, requests, err := ssh.NewControlClientConn(conn)
	if !stop() || err != nil {
		_ = master.Close()
		return nil, unreachable(a.endpoint(), quoting("ssh", r.child.stderr.String(), errDropped))
	}
	// There is no keepAlive: a master hangs up on a client that sends one, and sends its own.
	c := newClient(a.link.open, ssh.NewClient(session, channels, requests), master, a.endpoint())
	c.socket = socket
	return c, nil
}

type masterConn struct {
	net.Conn
	child *child
}

func (m masterConn) Close() error {
	m.child.close()
	return m.Conn.Close()
}

// awaitSocket returns nil if the master exits before it listens, which it does once it has logged in.
func awaitSocket(ctx context.Context, socket string, exited <-chan struct{}) net.Conn {
	for ticks := time.Tick(5 * time.Millisecond); ; {
		if conn, err := new(net.Dialer).DialContext(ctx, "unix", socket); err == nil {
			return conn
		}
		select {
		case <-ticks:
		case <-exited:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
}

// masterCommand puts our options first, where they win.
func (a *attempt) masterCommand(program *openSSH, socket string, asking bool) []string {
	set := []string{
		"ControlMaster=yes", "ControlPath=" + pathValue(socket), "ControlPersist=no",
		"ClearAllForwardings=yes", "Tunnel=no", "PermitLocalCommand=no", "LogLevel=INFO",
		fmt.Sprintf("ServerAliveInterval=%d", max(1, a.options.KeepAlive/time.Second)),
		fmt.Sprintf("ServerAliveCountMax=%d", max(1, a.options.MaxSilence/a.options.KeepAlive)),
	}
	if a.proxyCommand == "" {
		set = append(set, fmt.Sprintf("ConnectTimeout=%d", max(1, a.answerTimeout/time.Second)))
	}
	// Older versions refuse these keywords.
	if a.dump.is("forkafterauthentication", "yes") {
		set = append(set, "ForkAfterAuthentication=no")
	}
	if a.dump.unlessNone("remotecommand") != "" {
		set = append(set, "RemoteCommand=none")
	}
	if !asking {
		set = append(set, "BatchMode=yes")
	} else if a.Password != "" {
		set = append(set, "BatchMode=no")
	}
	if a.jump != nil {
		// Going through the jump host's own master shares one login among all hosts behind it.
		// If that master has gone, "false" keeps this ssh from connecting anywhere by itself.
		hop := fmt.Sprintf("%s -F %s -o ProxyCommand=false -S %s -W %s jump", sh.Quote(program.program), os.DevNull,
			sh.Quote(literal(a.jump.socket)), sh.Quote(a.endpoint()))
		set = append(set, "ProxyCommand="+literal(hop), "ProxyUseFdpass=no")
	}

	argv := []string{program.program, "-N", "-T", "-l", a.User}
	for _, setting := range slices.Concat(set, a.hostKeyOptions(), a.identityOptions(program)) {
		argv = append(argv, "-o", setting)
	}
	given := slices.DeleteFunc(slices.Clone(a.commandLine), func(o option) bool { return o.letter == 'J' })
	return slices.Concat(argv, words(given), []string{"--", a.alias})
}

func (a *attempt) hostKeyOptions() []string {
	if a.InsecureIgnoreHostKey {
		return []string{
			"StrictHostKeyChecking=no", "UserKnownHostsFile=" + os.DevNull, "GlobalKnownHostsFile=" + os.DevNull,
		}
	}
	files := []string{os.DevNull}
	if len(a.userKnownHosts) > 0 {
		files = files[:0]
		for _, file := range a.userKnownHosts {
			files = append(files, pathValue(file))
		}
	}
	set := []string{"UserKnownHostsFile=" + strings.Join(files, " ")}
	if a.KnownHostsFile != "" {
		set = append(set, "GlobalKnownHostsFile="+os.DevNull)
	}
	if a.unknownKey == acceptKey {
		set = append(set, "StrictHostKeyChecking=accept-new") // "no" would let a changed key pass
	}
	return set
}

func (a *attempt) identityOptions(program *openSSH) (set []string) {
	var files []string
	if a.IdentityFile != "" {
		files = append(files, a.IdentityFile)
	}
	if strings.HasSuffix(a.IdentityFile, ".pub") {
		set = append(set, "IdentitiesOnly=yes")
	}
	if !program.sharesHome(a.options.Home) { // ssh would look for these in its own
		files = append(files, a.identities...)
		if len(files) == 0 {
			files = append(defaultIdentities(a.options.Home), os.DevNull+"/none")
		}
		for _, file := range a.certificates {
			set = append(set, "CertificateFile="+pathValue(file))
		}
	}
	for _, file := range files {
		set = append(set, "IdentityFile="+pathValue(file))
	}
	return set
}

// literal keeps ssh from finding tokens in text.
func literal(text string) string { return strings.ReplaceAll(text, "%", "%%") }

func pathValue(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(literal(path)) + `"`
}

// changedKeyWarning matches the new key's fingerprint, and the file and line of the old key.
var changedKeyWarning = regexp.MustCompile(`(?s)IDENTIFICATION HAS CHANGED.*remote host is\s+(\S+)\..*Offending \S+ ` +
	`key in ([^\r\n]+):(\d+)`)

// explainMaster turns what ssh said as it failed into the errors that the built-in client gives.
func (a *attempt) explainMaster(said *transcript, lacking error) error {
	endpoint := a.endpoint()
	refused := func(advice string) error {
		return quoting("ssh", said.String(), fmt.Errorf("%s refused to log in %q; %s", endpoint, a.User, advice))
	}
	switch changed := changedKeyWarning.FindStringSubmatch(said.String()); {
	case lacking != nil:
		return a.unanswered(lacking)
	case said.mentions("ssh_askpass: exec"):
		return quoting("ssh", said.String(),
			errors.New("ssh cannot pass on its questions; set TMPDIR to a directory in which programs may run"))
	case a.proxyCommand != "" && said.mentions("kex_exchange_identification", "banner exchange", "closed by UNKNOWN"):
		return a.explainProxy(said)
	case changed != nil:
		line, _ := strconv.Atoi(changed[3])
		return a.verifier.refuse(a.verifier.changedFrom(changed[2], line, changed[1]))
	case said.mentions("REVOKED", "revoked by"):
		return quoting("ssh", said.String(), a.verifier.refuse(errors.New("is revoked; give the host a new key")))
	case said.mentions("Host key verification failed"):
		return quoting("ssh", said.String(), a.verifier.refuse(
			fmt.Errorf("is unknown; check its fingerprint, then record it %s", a.verifier.howToRecord())))
	case said.mentions("Too many authentication failures"):
		return refused("if the SSH agent holds many keys, " + fullAgentAdvice)
	case said.mentions("Permission denied (") && !a.interview.canAsk:
		return refused(fmt.Sprintf("%s; %v, so load an encrypted key with ssh-add, and for a password %s", keyAdvice,
			errNoTerminal, passwordAdvice))
	case said.mentions("Permission denied ("):
		return refused("check user, identity_file and any password, and that user's authorized_keys")
	case said.mentions("ssh: connect to host", "Could not resolve hostname", "timed out"):
		return unreachable(endpoint, quoting("ssh", said.String(), errors.New(addressAdvice)))
	case !said.mentions("kex_exchange_identification", "Connection closed", "Connection reset", "Broken pipe"):
		return quoting("ssh", said.String(), fmt.Errorf("ssh could not connect to %s", endpoint))
	}
	if a.jump != nil && said.mentions("forwarding request failed") { // only the jump host's master has heard why
		conn, err := dialSSHPort(a.interview.ctx, a.jump, endpoint)
		if err != nil {
			return err
		}
		_ = conn.Close()
	}
	return unreachable(endpoint, quoting("ssh", said.String(), fmt.Errorf("%w; %s", errTurnedAway, startupAdvice)))
}
