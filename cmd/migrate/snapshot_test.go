package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/aymanbagabas/go-udiff"
)

// A snapshot describes the hosts' files, a line each. It leaves out run/ and
// var/lib/etcd, where services and script tests keep what changes by itself.
type snapshot struct {
	files  string // name, mode, owner and content of everything outside var/
	writes string // identity and time of change of everything, the locks and backups included
}

func (s *testCluster) snapshot() (snapshot, error) {
	var files, writes strings.Builder
	for _, host := range s.names {
		root := s.path(host, "")
		err := fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil || name == ".":
				return err
			case name == "run" || name == "var/lib/etcd":
				return fs.SkipDir
			}
			info, err := entry.Info()
			if err != nil {
				return err
			}
			stat := info.Sys().(*syscall.Stat_t)
			fmt.Fprintf(&writes, "%s/%s %s inode %d at %d\n", host, name, info.Mode(), stat.Ino,
				info.ModTime().UnixNano())
			if name == "var" || strings.HasPrefix(name, "var/") {
				return nil
			}
			content, err := contentOf(filepath.Join(root, name), info.Mode())
			fmt.Fprintf(&files, "%s/%s %s %d:%d %q\n", host, name, info.Mode(), stat.Uid, stat.Gid, content)
			return err
		})
		if err != nil {
			return snapshot{}, err
		}
	}
	return snapshot{files.String(), writes.String()}, nil
}

func contentOf(path string, mode fs.FileMode) (string, error) {
	switch {
	case mode.IsRegular():
		content, err := os.ReadFile(path)
		return string(content), err
	case mode.Type() == fs.ModeSymlink:
		return os.Readlink(path)
	}
	return "", nil
}

func (s snapshot) sameFiles(want snapshot) error { return differ(want.files, s.files) }

func (s snapshot) sameWrites(want snapshot) error {
	return errors.Join(s.sameFiles(want), differ(want.writes, s.writes))
}

func differ(want, got string) error {
	if got == want {
		return nil
	}
	return fmt.Errorf("the hosts' files differ:\n%s", udiff.Unified("want", "got", want, got))
}
