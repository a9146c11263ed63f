package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Filler is the file that Fill writes.
const Filler = "filler"

// Fill takes all the free space of the file system that holds dir, which had better be small.
func Fill(dir string) error {
	file, err := os.Create(filepath.Join(dir, Filler))
	if err != nil {
		return err
	}
	for size := 1 << 20; size >= 1<<10; size /= 32 {
		for block := make([]byte, size); err == nil; {
			_, err = file.Write(block)
		}
		if errors.Is(err, syscall.ENOSPC) {
			err = nil
		}
	}
	return errors.Join(err, file.Close())
}

// A Disk is a small ext4 file system for the operator, which can lose power.
type Disk struct {
	Dir string
}

// NewDisk returns one that ends with the lab, which must be real.
func (l *Lab) NewDisk(ctx context.Context) (Disk, error) {
	d := Disk{filepath.Join(l.Scratch, "operator")}
	return d, d.run(ctx, `mkdir "$1" && truncate -s 32M "$1.img" && mkfs.ext4 -q -b 1024 -m 0 "$1.img" && `+mountDisk)
}

// With so rare a commit, only what has been synced reaches the image.
const mountDisk = `mount -o loop,commit=3600 "$1.img" "$1"`

// CutPower loses all that has not been synced. No process may be using the disk.
func (d Disk) CutPower(ctx context.Context) error {
	return d.run(ctx, `cp "$1.img" "$1.kept" && umount "$1" && mv "$1.kept" "$1.img" && `+mountDisk)
}

func (d Disk) run(ctx context.Context, script string) error {
	if output, err := exec.CommandContext(ctx, "sh", "-c", script, "sh", d.Dir).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", script, err, output)
	}
	return nil
}
