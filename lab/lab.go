// Package lab describes a set of test hosts, each on a public and a private network.
//
// Package nspawn boots real hosts, which needs root; package loopback imitates them without it. Package etcd puts a
// cluster on either sort. The lab judges the product from outside, so it uses none of the product's code.
package lab

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os/exec"
	"time"
)

// A Lab is a set of running hosts and the operator's place on their networks.
type Lab struct {
	Backend

	Dir string // absolute; holds the operator's files
	// Scratch is a folder of a real lab that ends with it, and takes along whatever is mounted below.
	Scratch string
	Hosts   []*Host
	Login   Login

	PrivateCIDR  netip.Prefix
	PrivateCIDR6 netip.Prefix // invalid on loopback
}

// A Backend is where a lab's hosts run.
type Backend interface {
	// Dial connects to a literal TCP address from the operator's side.
	Dial(ctx context.Context, address string) (net.Conn, error)
	// Listen opens a free port of 127.0.0.1 on the operator's side.
	Listen() (net.Listener, error)
	// Command prepares a program to run on the operator's side, in the lab's Dir. Signals reach the program itself.
	Command(ctx context.Context, program string, args ...string) *exec.Cmd
	// Close ends the hosts and their services. It leaves the lab's Dir to whoever chose it.
	Close() error
}

// Login is how the operator gets into every host.
type Login struct {
	User string
	Key  []byte // private, as PEM
	Sudo bool
}

// Wait polls until the condition returns nil, and otherwise reports its last complaint.
// It gives up after two minutes, which is ample on a busy machine, or when ctx ends.
func Wait(ctx context.Context, what string, condition func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	tick := time.NewTicker(50 * time.Millisecond)
	defer tick.Stop()

	var complaint error
	for {
		err := condition(ctx)
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("waiting for %s: %w: %w", what, ctx.Err(), complaint)
		case <-tick.C:
		}
	}
}
