package nspawn

import (
	"context"
	"errors"
	"fmt"
	"os"
	"syscall"

	"github.com/migrate/migrate/lab"
)

// machine implements lab.Machine. A host's disk is the tmpfs under its writable layer.
type machine struct {
	backend *backend
	host    *lab.Host
}

func (m machine) Halt() error {
	return errors.Join(m.backend.removeCgroups(m.host.Name), m.backend.removeDebris(m.host.Name))
}

func (m machine) Boot(ctx context.Context) error {
	if err := m.backend.boot(m.host); err != nil {
		return err
	}
	return m.backend.awaitBoot(ctx, m.host)
}

func (m machine) Off() <-chan struct{} {
	off, _ := m.backend.off.Load(m.host)
	return off.(chan struct{})
}

func (m machine) disk() string { return m.backend.path(m.host.Name, "disk") }

// FillDisk shrinks the disk to a little more than is in use, and writes the rest full.
func (m machine) FillDisk() error {
	const slack = 80 << 20 // etcd may set 64 MB aside at any moment
	var stat syscall.Statfs_t
	if err := syscall.Statfs(m.disk(), &stat); err != nil {
		return err
	}
	if err := m.resize(fmt.Sprint(int64(stat.Blocks-stat.Bfree)*stat.Bsize + slack)); err != nil {
		return err
	}
	return lab.Fill(m.disk())
}

func (m machine) FreeDisk() error {
	return errors.Join(m.resize("50%"), os.Remove(m.disk()+"/"+lab.Filler))
}

func (m machine) resize(size string) error {
	return syscall.Mount("", m.disk(), "", syscall.MS_REMOUNT, "size="+size)
}
