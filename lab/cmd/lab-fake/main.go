// Command lab-fake is systemctl, journalctl, ip and lab-drop on a loopback host, by way of symlinks.
// It only relays: the lab does the work, so that services end with the lab.
package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/migrate/migrate/lab/internal/fake"
)

func main() {
	result := fake.Call(os.Getenv(fake.SocketVariable), fake.Request{
		Host:    os.Getenv(fake.HostVariable),
		Program: filepath.Base(os.Args[0]),
		Args:    os.Args[1:],
	})
	fmt.Print(result.Stdout)
	fmt.Fprint(os.Stderr, result.Stderr)
	os.Exit(result.Code)
}
