// Package fake carries a command line from a fake program on a loopback host to the lab, and the result back.
package fake

import (
	"encoding/json"
	"errors"
	"net"
	"os"
	"syscall"
)

// The environment variables that tell a fake where it is.
const (
	SocketVariable = "LAB_SOCKET"
	HostVariable   = "LAB_HOST"
)

// A Request is one call of a fake.
type Request struct {
	Host    string
	Program string
	Args    []string
}

// A Result is what the fake prints, and its exit code.
type Result struct {
	Stdout, Stderr string
	Code           int
}

// Failure is the Result for an error.
func Failure(err error) Result { return Result{Stderr: err.Error() + "\n", Code: 1} }

// Call sends a request to the lab that listens on the socket.
func Call(socket string, request Request) Result {
	conn, err := net.Dial("unix", socket)
	if err != nil {
		return Failure(err)
	}
	defer func() { _ = conn.Close() }()
	var result Result
	if err := errors.Join(json.NewEncoder(conn).Encode(request), json.NewDecoder(conn).Decode(&result)); err != nil {
		return Failure(err)
	}
	return result
}

// Serve answers requests, each in its own goroutine, until the listener is closed.
func Serve(listener *net.UnixListener, answer func(Request) Result) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			defer func() { _ = conn.Close() }()
			var request Request
			if trusted(conn) && json.NewDecoder(conn).Decode(&request) == nil {
				_ = json.NewEncoder(conn).Encode(answer(request))
			}
		}()
	}
}

// trusted reports whether the peer is this same user. An abstract socket has no permissions to keep others out.
func trusted(conn *net.UnixConn) (ok bool) {
	if raw, err := conn.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) {
			peer, err := syscall.GetsockoptUcred(int(fd), syscall.SOL_SOCKET, syscall.SO_PEERCRED)
			ok = err == nil && int(peer.Uid) == os.Geteuid()
		})
	}
	return ok
}
