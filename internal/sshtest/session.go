package sshtest

import (
	"cmp"
	"io"
	"os/exec"
	"sync"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// session serves one "exec" request and refuses every other kind.
func (s *Server) session(request ssh.NewChannel) {
	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	var command *process
	for request := range requests {
		var payload struct{ Command string }
		if command != nil || request.Type != "exec" || ssh.Unmarshal(request.Payload, &payload) != nil {
			_ = request.Reply(false, nil)
			continue
		}
		command, err = s.start(payload.Command)
		_ = request.Reply(err == nil, nil)
		if err == nil {
			started := command
			s.running.Go(func() { s.attend(started, channel) })
		}
	}
	if command != nil {
		command.hangUp()
	}
}

// process is a login shell, leading a session of its own as under sshd.
type process struct {
	cmd            *exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr io.ReadCloser
}

func (s *Server) start(command string) (*process, error) {
	cmd := exec.CommandContext(s.closing, cmp.Or(s.config.LoginShell, "/bin/sh"), "-c", command)
	cmd.Dir = s.config.Dir
	cmd.Env = append([]string{}, s.config.Env...) // never nil, which would inherit ours
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.ExtraFiles = s.tag.extraFiles()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	p := &process{cmd: cmd}
	var err error
	p.stdin, err = cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	p.stdout, err = cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.stderr, err = cmd.StderrPipe()
	if err != nil {
		return nil, err
	}

	// Nothing may start while Close is looking for processes.
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return p, nil
}

// attend connects p to the channel until it ends, and reports its exit status.
func (s *Server) attend(p *process, channel ssh.Channel) {
	s.running.Go(func() {
		_, _ = io.Copy(p.stdin, channel)
		_ = p.stdin.Close()
	})
	_, _ = io.WriteString(channel, s.config.StdoutNoise)
	_, _ = io.WriteString(channel.Stderr(), s.config.StderrNoise)

	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(channel, p.stdout) })
	output.Go(func() { _, _ = io.Copy(channel.Stderr(), p.stderr) })
	output.Wait()

	_ = p.cmd.Wait()
	if code := p.cmd.ProcessState.ExitCode(); code >= 0 {
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(code)}))
	}
	_ = channel.Close()
}

// hangUp closes the server's end of p's streams, and sends no signal.
func (p *process) hangUp() {
	_ = p.stdin.Close()
	_ = p.stdout.Close()
	_ = p.stderr.Close()
}
