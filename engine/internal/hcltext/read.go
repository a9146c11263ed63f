package hcltext

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// MaxFile is the size in bytes of the largest file that is read on the controller.
const MaxFile = 64 << 20

// Pipes holds what has come from each pipe, by absolute path, because a pipe can be read only once.
type Pipes map[string][]byte

// ReadFile reads a file or a pipe. A nil Pipes remembers nothing.
func (p Pipes) ReadFile(name string) ([]byte, error) {
	path, err := filepath.Abs(name)
	if content, known := p[path]; known || err != nil {
		return content, err
	}
	content, err := ReadFile(name)
	if err == nil && p != nil && !lasts(path) {
		p[path] = content
	}
	return content, err
}

// ReadFile refuses a file that is larger than [MaxFile].
func ReadFile(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	return Read(name, file)
}

// Read is [ReadFile] for a file that is open. It closes it.
func Read(name string, file io.ReadCloser) ([]byte, error) {
	defer func() { _ = file.Close() }() // it was only read
	content, err := io.ReadAll(io.LimitReader(file, MaxFile+1))
	if len(content) > MaxFile {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB. Check that it is the right file", name,
			MaxFile>>20)
	}
	return content, err
}

// CanReread reports whether the file, folder or pipe that was at an absolute path is still to be had.
func (p Pipes) CanReread(path string) bool {
	return p[path] != nil || lasts(path)
}

// lasts is false for a descriptor even if that is a file's, because the next process has its own.
func lasts(path string) bool {
	info, err := os.Stat(path)
	isDescriptor := path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/")
	return err == nil && (info.Mode().IsRegular() || info.IsDir()) && !isDescriptor
}
