package cert

import (
	"context"
	"fmt"
	"time"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Root is the step that makes a CA.
type Root struct {
	Path       string        `arg:"path,required" doc:"Path of the CA certificate. An existing file is not changed."`
	Key        string        `arg:"key,required" doc:"Path of the CA's private key. If the file does not exist, a key is generated on the controller."`
	CommonName string        `arg:"common_name,required" doc:"Common name (CN) of the CA."`
	ValidFor   wait.Duration `arg:"valid_for" doc:"Lifetime of the CA certificate."`
	KeyType    string        `arg:"key_type" words:"ecdsa rsa ed25519" doc:"Type of a newly generated key."`
}

// RootKind defines the step "certificate_authority".
func RootKind() kind.Kind {
	return kind.Kind{
		Name:    "certificate_authority",
		Step:    &Root{ValidFor: wait.Duration(3650 * day), KeyType: "ecdsa"},
		Scope:   kind.Files,
		Summary: "Creates a root CA, unless its certificate already exists.",
		Example: `step "certificate_authority" "ca" {
  hosts       = group.app[0]
  path        = "/etc/app/ca.crt"
  key         = "/etc/app/ca.key"
  common_name = "app-ca"
}
`,
	}
}

// Plan implements kind.Step.
func (r *Root) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		certificate, err := req.Host.ReadFile(ctx, r.Path)
		if err != nil || certificate.Exists {
			return nil, err
		}
		key, err := req.Host.ReadFile(ctx, r.Key)
		if err != nil {
			return nil, err
		}
		return r.edits(certificate, key)
	})
}

func (r *Root) edits(certificate, key kind.File) (edits []files.Edit, err error) {
	text := key.Content
	if !key.Exists {
		_, text, err = pki.NewKey(pki.KeyLike(r.KeyType))
		if err != nil {
			return nil, err
		}
		edits = []files.Edit{{Old: key, Content: text, Keys: []edit.Change{{Key: "key", After: new("a new one")}}}}
	}
	keys, err := pki.Keys(text)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", r.Key, err)
	}
	content, err := pki.NewAuthority(r.CommonName, time.Duration(r.ValidFor), keys[0])
	shown := []edit.Change{
		{Key: "subject", After: new("CN=" + r.CommonName)},
		{Key: endKey, After: new(days(r.ValidFor) + " from now")},
	}
	return append(edits, files.Edit{Old: certificate, Content: content, Keys: shown}), err
}
