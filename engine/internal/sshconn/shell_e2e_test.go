//go:build e2e

package sshconn

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestDash(t *testing.T) { testUserland(t, withShell(t, "dash")) }

func TestBusyBox(t *testing.T) {
	applets, err := exec.Command("busybox", "--list").Output()
	check(t, err)
	dir := t.TempDir()
	for applet := range strings.FieldsSeq(string(applets)) {
		linkProgram(t, dir, "busybox", applet)
	}
	testUserland(t, userland{sh: filepath.Join(dir, "sh"), path: dir})
}
