package etcd

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
)

// Files is a snapshot of files, folders and symlinks, by host and conventional path: "n1:/etc/default/etcd".
type Files map[string]File

// A File is all that a rollback must restore.
type File struct {
	Content  string // or a symlink's target
	Mode     fs.FileMode
	UID, GID int
}

// Files takes a snapshot of the folders that hold the members' settings, units and certificates.
// It covers their whole contents, so that a stray backup or temporary file shows too.
func (c *Cluster) Files(ctx context.Context) (Files, error) {
	files := Files{}
	for _, h := range c.Hosts {
		archive, err := h.Run(ctx,
			"cd "+lab.Quote(h.Path("/"))+" && tar -cf - --ignore-failed-read --exclude etc/kubernetes/tmp "+
				"etc/etcd etc/etcd.env etc/ssl/etcd etc/kubernetes etc/origin etc/default etc/systemd/system ."+
				DebianUnitFile)
		if err != nil {
			return nil, err
		}
		if err := files.add(h, tar.NewReader(strings.NewReader(archive))); err != nil {
			return nil, fmt.Errorf("reading the files of %s: %w", h.Name, err)
		}
	}
	return files, nil
}

func (f Files) add(h *lab.Host, archive *tar.Reader) error {
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			return err
		}
		f[h.Name+":"+path.Join("/", header.Name)] = File{
			Content: string(content) + header.Linkname,
			Mode:    header.FileInfo().Mode(),
			UID:     header.Uid,
			GID:     header.Gid,
		}
	}
}

// Diff describes each way in which a later snapshot differs, in order of path.
func (f Files) Diff(later Files) []string {
	var changes []string
	for name, was := range f {
		switch now, ok := later[name]; {
		case !ok:
			changes = append(changes, name+" is gone")
		case now.Content != was.Content:
			changes = append(changes, name+" has other content")
		case now != was:
			changes = append(changes, fmt.Sprintf("%s is %v %d:%d, and was %v %d:%d",
				name, now.Mode, now.UID, now.GID, was.Mode, was.UID, was.GID))
		}
	}
	for name := range later {
		if _, ok := f[name]; !ok {
			changes = append(changes, name+" is new")
		}
	}
	slices.Sort(changes)
	return changes
}
