package sshtest

import (
	"errors"
	"io"
	"net"
	"strconv"
	"syscall"

	"golang.org/x/crypto/ssh"
)

// forward serves a direct-tcpip channel (RFC 4254, section 7.2). Its refusals
// are worded as OpenSSH's are, since clients have nothing else to go by.
func (s *Server) forward(request ssh.NewChannel) {
	var target struct {
		Host       string
		Port       uint32
		OriginHost string
		OriginPort uint32
	}
	if s.config.NoForwarding || ssh.Unmarshal(request.ExtraData(), &target) != nil {
		_ = request.Reject(ssh.Prohibited, "open failed")
		return
	}
	address, err := loopback(net.JoinHostPort(target.Host, strconv.Itoa(int(target.Port))))
	if err != nil {
		reason := ssh.ConnectionFailed
		if s.config.OldOpenSSH {
			reason = ssh.Prohibited
		}
		_ = request.Reject(reason, "Network is unreachable")
		return
	}
	conn, err := new(net.Dialer).DialContext(s.closing, "tcp", address)
	if err != nil {
		reason := err.Error()
		if errors.Is(err, syscall.ECONNREFUSED) {
			reason = "Connection refused"
		}
		_ = request.Reject(ssh.ConnectionFailed, reason)
		return
	}
	defer func() { _ = conn.Close() }()

	channel, requests, err := request.Accept()
	if err != nil {
		return
	}
	s.running.Go(func() {
		_, _ = io.Copy(channel, conn)
		_ = channel.Close()
	})
	_, _ = io.Copy(conn, channel)
	_ = conn.(*net.TCPConn).CloseWrite()
	ssh.DiscardRequests(requests) // returns when the channel has closed
}
