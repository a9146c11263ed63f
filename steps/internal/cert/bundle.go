package cert

import (
	"cmp"
	"context"
	"crypto/x509"
	"fmt"
	"io/fs"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Bundle is the step that edits a file of trusted CAs.
type Bundle struct {
	Path   string   `arg:"path,required" doc:"Path of the CA bundle."`
	Add    []string `arg:"add" doc:"Paths of files whose certificates the bundle must contain."`
	Remove []string `arg:"remove" doc:"Certificates that the bundle must not contain, as file paths or SHA-256 fingerprints."`
	CAHost string   `arg:"ca_host" doc:"Host that has the files in add and remove, or local. By default, the step's host."`
	Create bool     `arg:"create" doc:"Whether to start from an empty file if the bundle does not exist."`
}

// BundleKind defines the step "ca_bundle".
func BundleKind() kind.Kind {
	return kind.Kind{
		Name:  "ca_bundle",
		Step:  &Bundle{},
		Scope: kind.Files,
		Summary: "Adds CA certificates to a PEM file or removes them, and keeps the rest. Never removes the last " +
			"certificate.",
		Example: `step "ca_bundle" "trust" {
  hosts   = group.app
  path    = "/etc/app/trusted.crt"
  add     = ["/etc/app/new-ca.crt"]
  ca_host = group.app[0].name
}
`,
	}
}

var _ kind.SettingsEditor = (*Bundle)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Bundle) EditsSettings() {}

// Plan implements kind.Step.
func (b *Bundle) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		old, err := req.Host.ReadFile(ctx, b.Path)
		if err != nil {
			return nil, err
		}
		if !old.Exists && !b.Create {
			return nil, fmt.Errorf("cannot edit %s: %w. Check the path, or set create = true", b.Path, fs.ErrNotExist)
		}
		add, remove, err := b.named(ctx, req.Host.Other(cmp.Or(b.CAHost, req.Host.Name())))
		if err != nil {
			return nil, err
		}
		content, added, removed, err := pki.EditBundle(old.Content, add, remove)
		if err != nil {
			return nil, fmt.Errorf("cannot edit %s: %w", b.Path, err)
		}
		write := files.Edit{Old: old, Content: content}
		for _, ca := range added {
			write.Keys = append(write.Keys, edit.Change{Key: "CA", After: new(ca.Subject.String())})
		}
		for _, ca := range removed {
			write.Keys = append(write.Keys, edit.Change{Key: "CA", Before: new(ca.Subject.String())})
		}
		if write.Keys == nil {
			return nil, nil
		}
		return []files.Edit{write}, nil
	})
}

var fingerprint = regexp.MustCompile(`^([[:xdigit:]]{2}:?){32}$`)

// named returns the certificates to add, and the fingerprints of those to remove.
func (b *Bundle) named(ctx context.Context, holder kind.Reader) (add []*x509.Certificate, remove []string, err error) {
	for _, name := range b.Add {
		found, err := dial.Certificates(ctx, holder, name)
		if err != nil {
			return nil, nil, err
		}
		add = append(add, found...)
	}
	for _, name := range b.Remove {
		if fingerprint.MatchString(name) {
			remove = append(remove, strings.ToLower(strings.ReplaceAll(name, ":", "")))
			continue
		}
		found, err := dial.Certificates(ctx, holder, name)
		if err != nil {
			return nil, nil, err
		}
		for _, ca := range found {
			remove = append(remove, pki.Fingerprint(ca))
		}
	}
	return add, remove, nil
}
