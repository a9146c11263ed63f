// Command fake takes the place of rke2 or k3s, whichever it is named, as "NAME server" or "NAME agent".
// Named kubelet, it is only that one's heartbeat.
//
// Real: the dynamiclistener library, at a release that serves a stale certificate, with all three layers of its
// storage; etcd; and kube-apiserver. Imitated: the paths, the merging of the config, the reissue of certificates at a
// start, static pods (as transient units), the kubelet's heartbeat, and joining. It shares no code with the product.
package main

import (
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"path/filepath"
)

// A node is this process.
type node struct {
	program, name, dataDir string
	flags                  flags
}

func (n node) path(name string) string { return filepath.Join(n.dataDir, name) }

func main() {
	log.SetFlags(0)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() (err error) {
	if len(os.Args) < 2 {
		return errors.New("say server or agent")
	}
	n := node{program: filepath.Base(os.Args[0])}
	if os.Args[1] == "--version" {
		fmt.Println(n.program, "version v1.34.3+fake")
		return nil
	}
	if n.program == "kubelet" {
		n.flags, err = readFlags(n.program, os.Args[1:])
		return errors.Join(err, kubelet(n.flags))
	}
	n.flags, err = readFlags(n.program, os.Args[2:])
	if err != nil {
		return err
	}
	n.name, err = os.Hostname()
	if err != nil {
		return err
	}
	n.dataDir = n.flags.last("data-dir")
	if n.dataDir == "" {
		n.dataDir = "/var/lib/rancher/" + n.program
	}
	if os.Args[1] == "agent" {
		return n.agent()
	}
	return n.server()
}

func notifyReady() error {
	conn, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	if err != nil {
		return err
	}
	_, err = conn.Write([]byte("READY=1"))
	return errors.Join(err, conn.Close())
}

func write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
