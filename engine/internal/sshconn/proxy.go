package sshconn

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// A proxy is a connection through a ProxyCommand.
type proxy struct {
	net.Conn
	*relay
}

func (a *attempt) startProxy() (*proxy, error) {
	if a.dump.is("proxyusefdpass", "yes") {
		return nil, fmt.Errorf("the ProxyCommand for %s has ProxyUseFdpass, which needs --ssh openssh", a.alias)
	}
	near, far, err := socketPair()
	if err != nil {
		return nil, err
	}
	defer func() { _ = far.Close() }()
	r, err := a.newRelay()
	if err == nil {
		err = r.start(&exec.Cmd{Stdin: far, Stdout: far}, a.interview.canAsk, cmp.Or(os.Getenv("SHELL"), "/bin/sh"),
			"-c", "exec "+a.proxyCommand)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the ProxyCommand for %s: %w", a.alias, err), near.Close())
	}
	return &proxy{near, r}, nil
}

func socketPair() (near net.Conn, far *os.File, err error) {
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	own := os.NewFile(uintptr(pair[0]), "proxy")
	far = os.NewFile(uintptr(pair[1]), "proxy")
	defer func() { _ = own.Close() }()
	near, err = net.FileConn(own)
	if err != nil {
		return nil, nil, errors.Join(err, far.Close())
	}
	return near, far, nil
}

func (p *proxy) Close() error {
	p.child.close()
	return p.Conn.Close()
}

// lastWords returns what a proxy that has been closed has said.
func (p *proxy) lastWords() *transcript {
	select {
	case <-p.child.exited:
	case <-time.After(2 * time.Second):
	}
	return &p.child.stderr
}

// explainProxy says why the ProxyCommand led to no SSH server.
func (a *attempt) explainProxy(said *transcript) error {
	// Trying again would not help, and sshd penalises failed logins.
	if said.mentions("Permission denied", "Host key verification failed", "Too many authentication failures",
		"not found") {
		return quoting("it", said.String(), fmt.Errorf("the ProxyCommand for %s failed; try it by hand", a.alias))
	}
	return unreachable(a.endpoint(),
		quoting("it", said.String(), fmt.Errorf("%w; try its ProxyCommand by hand", errTurnedAway)))
}
