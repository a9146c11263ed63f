// Package sshtest is an in-process SSH server for tests and the rootless lab.
//
// It runs commands as the current user, whatever name the client logs in with,
// so it listens on loopback only and forwards to loopback only.
package sshtest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// Config describes a server.
type Config struct {
	// Address is the loopback address to listen on. Empty means "127.0.0.1:0".
	Address string
	// AuthorizedKeys may log in, under any user name.
	AuthorizedKeys []ssh.PublicKey
	// Dir is the working directory of commands.
	Dir string
	// Env is the whole environment of commands.
	Env []string

	// HostKeys identify the server. Empty means one new Ed25519 key.
	HostKeys []ssh.Signer
	// UserAuthorities sign certificates that may log in.
	UserAuthorities []ssh.PublicKey
	// Password, if set, logs in too. So does Code, at a keyboard-interactive prompt.
	Password, Code string
	// LoginShell is run with "-c" and the client's command. Empty means /bin/sh.
	LoginShell string
	// StdoutNoise and StderrNoise precede each command's output, as from an rc file.
	StdoutNoise, StderrNoise string
	// NoForwarding refuses tunnels, like "AllowTcpForwarding no".
	NoForwarding bool
	// OldOpenSSH has it pass for 7.4, which calls a tunnel prohibited if that fails at once.
	OldOpenSSH bool
	// DropFirst is how many connections to close before the handshake, as
	// MaxStartups does under load.
	DropFirst int
	// DownFile is a path. While that exists, every new connection is closed at once.
	DownFile string
}

// Server is a running SSH server. Its methods are safe for concurrent use.
type Server struct {
	config   Config
	listener net.Listener
	tag      tag
	closing  context.Context // done once Close is called
	close    context.CancelFunc
	running  sync.WaitGroup

	mu       sync.Mutex
	conns    map[net.Conn]struct{}
	accepted int
	tried    []string
}

// Start listens and serves in the background until Close.
func Start(config Config) (*Server, error) {
	address, err := loopback(cmp.Or(config.Address, "127.0.0.1:0"))
	if err != nil {
		return nil, err
	}
	if len(config.HostKeys) == 0 {
		key, _, err := NewKey()
		if err != nil {
			return nil, err
		}
		config.HostKeys = []ssh.Signer{key}
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	tag, err := newTag()
	if err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	s := &Server{config: config, listener: listener, tag: tag, conns: map[net.Conn]struct{}{}}
	s.closing, s.close = context.WithCancel(context.Background())
	s.running.Go(s.accept)
	return s, nil
}

// Addr returns the host and port that the server listens on.
func (s *Server) Addr() string { return s.listener.Addr().String() }

// KnownHostsLine returns the known_hosts entry for the first host key, with no
// final newline.
func (s *Server) KnownHostsLine() string {
	return knownhosts.Line([]string{s.Addr()}, s.config.HostKeys[0].PublicKey())
}

// Accepted returns how many TCP connections the server has accepted so far.
func (s *Server) Accepted() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.accepted
}

// Drop cuts every connection. Running commands go on, as under sshd: their
// input ends and their output becomes a broken pipe.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for conn := range s.conns {
		_ = conn.Close()
	}
}

// Close stops the server and kills the processes it started. It misses a daemon
// that has closed all the descriptors it inherited.
func (s *Server) Close() error {
	s.close()
	err := s.listener.Close()
	s.Drop()
	s.mu.Lock()
	s.tag.killAll()
	s.mu.Unlock()
	s.running.Wait()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.Accept()
		if err != nil {
			return
		}
		if _, err := os.Stat(s.config.DownFile); err == nil || !s.admit(conn) {
			_ = conn.Close()
			continue
		}
		s.running.Go(func() {
			defer s.forget(conn)
			s.serve(conn)
		})
	}
}

func (s *Server) admit(conn net.Conn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepted++
	if s.accepted <= s.config.DropFirst || s.closing.Err() != nil {
		return false
	}
	s.conns[conn] = struct{}{}
	return true
}

func (s *Server) forget(conn net.Conn) {
	_ = conn.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.conns, conn)
}

func (s *Server) serve(conn net.Conn) {
	_, channels, requests, err := ssh.NewServerConn(conn, s.sshConfig())
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for channel := range channels {
		switch channel.ChannelType() {
		case "session":
			s.running.Go(func() { s.session(channel) })
		case "direct-tcpip":
			s.running.Go(func() { s.forward(channel) })
		default:
			_ = channel.Reject(ssh.UnknownChannelType, "unknown channel type")
		}
	}
}

func (s *Server) sshConfig() *ssh.ServerConfig {
	checker := ssh.CertChecker{
		IsUserAuthority: func(key ssh.PublicKey) bool { return contains(s.config.UserAuthorities, key) },
		UserKeyFallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !contains(s.config.AuthorizedKeys, key) {
				return nil, errors.New("key is not authorized")
			}
			return &ssh.Permissions{}, nil
		},
	}
	config := &ssh.ServerConfig{PublicKeyCallback: checker.Authenticate}
	if s.config.OldOpenSSH {
		config.ServerVersion = "SSH-2.0-OpenSSH_7.4"
	}
	s.offerPasswords(config)
	for _, key := range s.config.HostKeys {
		config.AddHostKey(key)
	}
	return config
}

func contains(keys []ssh.PublicKey, key ssh.PublicKey) bool {
	return slices.ContainsFunc(keys, func(k ssh.PublicKey) bool { return bytes.Equal(k.Marshal(), key.Marshal()) })
}

// loopback returns address with a literal loopback IP. It asks no resolver.
func loopback(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return "", fmt.Errorf("%s is not a loopback address", address)
	}
	return net.JoinHostPort(host, port), nil
}
