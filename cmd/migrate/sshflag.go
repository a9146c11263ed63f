package main

import "errors"

// sshClient is the value of --ssh.
type sshClient string

const (
	builtinSSH sshClient = "builtin"
	openSSH    sshClient = "openssh"
)

func (c *sshClient) String() string { return string(*c) }
func (*sshClient) Type() string     { return "client" }

func (c *sshClient) Set(name string) error {
	*c = sshClient(name)
	if *c != builtinSSH && *c != openSSH {
		return errors.New("it must be builtin or openssh")
	}
	return nil
}
