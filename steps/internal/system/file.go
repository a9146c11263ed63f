// Package system holds the kinds that any Linux host can use.
package system

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/tree"
)

// File is the step that gives a file its whole content, or moves it aside.
type File struct {
	Path         string      `arg:"path,required" doc:"Path of the file. Missing parent directories are created."`
	Content      *string     `arg:"content" doc:"Complete text of the file."`
	Source       string      `arg:"source" doc:"Path of a file on the controller to copy instead of content. It may be binary, and of any size. A relative path starts at the directory of the block's playbook or module."`
	SourceHost   string      `arg:"source_host" doc:"Host that has the source file, if not the controller. The file then passes through memory, so it must be small."`
	KeepExisting bool        `arg:"keep_existing" doc:"Whether to leave an existing file unchanged."`
	Absent       bool        `arg:"absent" doc:"Whether to remove the file, by moving it to the backups."`
	Mode         *files.Mode `arg:"mode" doc:"File mode in quotes, such as 0644."`
	Owner        string      `arg:"owner" doc:"Owner of the file, as USER or USER:GROUP."`
	Validation

	sources *tree.Sources
}

// FileKind defines the step "file".
func FileKind() kind.Kind {
	return kind.Kind{
		Name:    "file",
		Step:    &File{sources: new(tree.Sources)},
		Scope:   kind.Files,
		OneOf:   [][]string{{"content", "source", "absent"}},
		Summary: "Writes a whole file, or removes it by moving it to the backups.",
		Example: `step "file" "motd" {
  hosts   = group.app
  path    = "/etc/motd"
  content = "This is ${host.name}.\n"
  mode    = "0644"
}
`,
	}
}

var _ kind.PartialPlanner = (*File)(nil)

// PartialPlan implements kind.PartialPlanner.
func (f *File) PartialPlan() kind.Change {
	if f.Path == "" || f.Content != nil || f.Source != "" || f.Absent || f.Mode != nil || f.Owner != "" {
		return kind.Change{} // so that the plan lists those too
	}
	return kind.Change{Summary: "write " + f.Path, Reversal: "restore or remove " + f.Path}
}

// Reads implements kind.FileReader.
func (f *File) Reads() string {
	if f.Source != "" {
		return ""
	}
	return f.Path
}

// Plan implements kind.Step.
func (f *File) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if f.KeepExisting && req.Direction == kind.Forward {
		if old, err := req.Host.ReadFile(ctx, f.Path); err != nil || old.Exists {
			return kind.Change{}, err
		}
	}
	if f.Source != "" && f.SourceHost != "" {
		return files.Plan(ctx, req, func() ([]files.Edit, error) { return f.copy(ctx, req.Host) })
	}
	if f.Source != "" {
		return f.upload().Plan(ctx, req)
	}
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		if f.Content == nil && !f.Absent {
			return nil, kind.Permanent(errors.New("give the file a content or a source, or set absent = true"))
		}
		old, err := req.Host.ReadFile(ctx, f.Path)
		write := files.Edit{Old: old, Remove: f.Absent, Mode: (*uint32)(f.Mode), Owner: f.Owner}
		if f.Content != nil {
			write.Content = []byte(*f.Content)
			write.Given = *f.Content
		}
		return []files.Edit{write}, err
	})
}

// copy shows no digest, because the source may be a key that each plan makes anew.
func (f *File) copy(ctx context.Context, host kind.Reader) ([]files.Edit, error) {
	source, err := files.Read(ctx, host.Other(f.SourceHost), f.Source)
	if err != nil {
		return nil, err
	}
	old, err := host.ReadFile(ctx, f.Path)
	write := files.Edit{Old: old, Content: source.Content, Mode: (*uint32)(f.Mode), Owner: f.Owner}
	write.Private = source.Private
	if old.Digest() != source.Digest() {
		write.Keys = []edit.Change{{Key: "content", After: new("that of " + f.Source + " on " + f.SourceHost)}}
	}
	return []files.Edit{write}, err
}

func (f *File) upload() *tree.Upload {
	const small, largestValidated = 1 << 20, 8 << 20
	u := &tree.Upload{Path: f.Path, Source: f.Source, Mode: f.Mode, Owner: f.Owner, Sources: f.sources, InMemory: small}
	if f.Validator != "" {
		u.InMemory = largestValidated
		u.MustFit = true
	}
	return u
}

// FileData is the data that reads a text file.
type FileData struct {
	Path     string `arg:"path,required" doc:"Path of the file."`
	Required bool   `arg:"required" doc:"Whether the file must exist."`

	Exists  bool   `out:"exists,public" doc:"Whether the file exists."`
	Content string `out:"content" doc:"Text of the file."`
	SHA256  string `out:"sha256" doc:"SHA-256 of the content, in hex."`
	Mode    string `out:"mode,public" doc:"File mode, such as 0644."`
	Owner   string `out:"owner,public" doc:"Owner of the file, as USER:GROUP."`

	private bool
}

// FileDataKind defines the data "file".
func FileDataKind() kind.Kind {
	return kind.Kind{
		Name:    "file",
		Data:    &FileData{Required: true},
		Scope:   kind.WholeHost,
		Summary: "Reads a text file on the host.",
		Example: `data "file" "release" {
  hosts = group.app
  path  = "/etc/os-release"
}
`,
	}
}

// Private implements kind.PrivateData.
func (f *FileData) Private() bool { return f.private }

// Read implements kind.Data.
func (f *FileData) Read(ctx context.Context, req kind.Request) error {
	file, err := req.Host.ReadFile(ctx, f.Path)
	switch {
	case err != nil || (!file.Exists && !f.Required):
		return err
	case !file.Exists:
		return fmt.Errorf("there is no file %s. If that is to be expected, set required = false", f.Path)
	case !utf8.Valid(file.Content):
		return fmt.Errorf("%s is not UTF-8 text. Use a data command to read it, through base64 for example", f.Path)
	}
	f.Exists = true
	f.Content = string(file.Content)
	f.SHA256 = file.Digest()
	f.private = file.Private
	f.Mode = fmt.Sprintf("%04o", file.Mode)
	f.Owner = file.User + ":" + file.Group
	return nil
}
