package tree

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
)

// Source is a file on the controller.
type Source struct {
	Path    string
	Size    int64
	SHA256  string
	Private bool // its mode keeps it from other users
}

// Sources finds the digests of files, once for as long as each stays as it is. It is safe for concurrent use.
type Sources struct {
	mu    sync.Mutex
	known map[string]knownSource
}

type knownSource struct {
	Source
	info os.FileInfo
}

// Find describes the file with a name, which may start at folder.
func (s *Sources) Find(folder, name string) (Source, error) {
	if !filepath.IsAbs(name) {
		name = filepath.Join(folder, name)
	}
	info, err := os.Stat(name)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read the source: %s. A relative path starts at %s", err.Error(), folder)
	}
	if !info.Mode().IsRegular() {
		return Source{}, fmt.Errorf("the source %s is not a file. For a directory, name each file in a for_each", name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	was, known := s.known[name]
	if known && os.SameFile(was.info, info) && was.Size == info.Size() && was.info.ModTime().Equal(info.ModTime()) {
		return was.Source, nil
	}
	const othersRead = 0o004
	source := Source{Path: name, Private: info.Mode()&othersRead == 0}
	sum := sha256.New()
	err = source.eachPiece(func(piece []byte) error {
		source.Size += int64(len(piece))
		sum.Write(piece)
		return nil
	})
	if err != nil {
		return Source{}, err
	}
	source.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	if s.known == nil {
		s.known = map[string]knownSource{}
	}
	s.known[name] = knownSource{source, info}
	return source, nil
}

// eachPiece reads the file through one buffer.
func (s Source) eachPiece(use func([]byte) error) error {
	const pieceSize = 2 << 20
	file, err := os.Open(s.Path)
	if err != nil {
		return fmt.Errorf("cannot read the source: %w", err)
	}
	defer func() { _ = file.Close() }()
	buffer := make([]byte, pieceSize)
	for {
		n, err := file.Read(buffer)
		if err == io.EOF {
			return nil
		}
		if err != nil {
			return fmt.Errorf("cannot read the source: %w", err)
		}
		if err := use(buffer[:n]); err != nil {
			return err
		}
	}
}
