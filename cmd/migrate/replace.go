package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// replaceFile gives a file of the operator's a new content, and leaves the old one whole if that fails. Links to
// the file and its attributes stay, but of its mode only the bits in allowed. A new file gets 0600.
func replaceFile(path string, content []byte, allowed fs.FileMode) error {
	old, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !old.Mode().IsRegular():
		return os.WriteFile(path, content, allowed) // such as a pipe
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	draft, err := writeDraft(path, content)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft) }() // it is gone if it has been renamed
	if old == nil {
		return os.Rename(draft, path)
	}

	stat, mode := old.Sys().(*syscall.Stat_t), old.Mode()&allowed
	if stat.Nlink > 1 || isMounted(path) || os.Chown(draft, int(stat.Uid), int(stat.Gid)) != nil {
		if mode != old.Mode() {
			if err := os.Chmod(path, mode); err != nil {
				return err
			}
		}
		return rewrite(path, content)
	}
	copyAttributes(path, draft, mode == old.Mode())
	if err := os.Chmod(draft, mode); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// writeDraft returns the name of a new file beside path, which only its owner can read.
func writeDraft(path string, content []byte) (string, error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".migrate-*")
	if err != nil {
		return "", err
	}
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return "", errors.Join(err, os.Remove(draft.Name()))
	}
	return draft.Name(), nil
}

// rewrite is for a file that must stay the same file. Until it has ended, a copy of the old content lies beside it.
func rewrite(path string, content []byte) error {
	old, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	backup, err := writeDraft(path, old)
	if err != nil {
		return err
	}
	if err = overwrite(path, content); err != nil {
		if now, _ := os.ReadFile(path); !bytes.Equal(now, old) && overwrite(path, old) != nil {
			return fmt.Errorf("%w. Its old content is in %s", err, backup)
		}
	}
	return errors.Join(err, os.Remove(backup))
}

// overwrite frees none of the file's blocks before it has succeeded, so the old content fits again on a full disk.
func overwrite(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = file.Write(content); err == nil {
		err = file.Truncate(int64(len(content)))
	}
	return errors.Join(err, file.Sync(), file.Close())
}

// isMounted reports whether the file is the source or the target of a mount that this process sees.
func isMounted(path string) bool {
	table, _ := os.ReadFile("/proc/self/mountinfo") // macOS has none, and mounts no files
	file, _ := os.Stat(path)
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(string(table)) {
		fields := strings.Split(line, " ")
		if len(fields) < 5 {
			continue
		}
		source := unescape.Replace(fields[3])
		target := unescape.Replace(fields[4])
		if name := filepath.Base(path); filepath.Base(source) != name && filepath.Base(target) != name {
			continue
		}
		if shown, err := os.Stat(target); err == nil && os.SameFile(shown, file) {
			return true
		}
	}
	return false
}

// copyAttributes copies those extended attributes that the user may set. The ACL is one of them.
func copyAttributes(from, to string, withACL bool) {
	const largest = 64 << 10
	names, value := make([]byte, largest), make([]byte, largest)
	size, err := unix.Listxattr(from, names)
	if err != nil {
		return
	}
	const acl = "system.posix_acl_access"
	_ = unix.Removexattr(to, acl) // the folder may have handed one down
	for name := range strings.SplitSeq(string(names[:size]), "\x00") {
		if size, err := unix.Getxattr(from, name, value); err == nil && (withACL || name != acl) {
			_ = unix.Setxattr(to, name, value[:size], 0)
		}
	}
}
