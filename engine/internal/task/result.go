package task

import (
	"crypto/sha256"
	"maps"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/digest"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// ResultOf reads a task's outputs. They are kept from the journal if the block says so, if data was looked up with a
// secret, if they hold one, or if they are private.
func (p *Program) ResultOf(t *Task) (*state.Result, error) {
	b := t.Decl
	outputs, err := b.Spec.Read(t.Kind)
	if err != nil {
		return nil, err
	}
	value, err := outputs.Value(b.ResultType())
	if err != nil {
		return nil, err
	}
	isData := b.Family == playbook.Data
	declared, private := p.secretsIn(value)
	declared = declared || b.Sensitive || (t.Declared && isData)
	private = private || t.ReadPrivate()
	public, others := b.Spec.Split(outputs)
	switch {
	case declared || (private && !isData):
		return &state.Result{Sensitive: true, Outputs: public, Secret: others}, nil
	case private && !b.Public:
		return p.PrivateResult(b, public, others)
	}
	return &state.Result{Outputs: outputs}, nil
}

func (p *Program) secretsIn(value cty.Value) (declared, private bool) {
	for _, part := range cty.DeepValues(value) {
		if part.Type() == cty.String && !part.IsNull() {
			declared = declared || p.Secrets.HasDeclared(part.AsString())
			private = private || p.Secrets.HasPrivate(part.AsString())
		}
	}
	return declared, private
}

// HoldsLateSecret reports whether the result of some data holds a secret that was learned only after it was read.
// What expressions have made of it then bears no mark.
func (v View) HoldsLateSecret() bool {
	for _, b := range v.All {
		if b.Family != playbook.Data {
			continue
		}
		for _, r := range v.State.Of(b.Address()).Results {
			value, err := r.Value(b.ResultType())
			if err != nil || r.Sensitive || r.Unknown {
				continue
			}
			value, _ = value.UnmarkDeep()
			if declared, private := v.secretsIn(value); declared || (private && !r.Private && !b.Public) {
				return true
			}
		}
	}
	return false
}

// PrivateResult is the result of data whose outputs, but for the public ones, are stored only on its host.
func (p *Program) PrivateResult(b *playbook.Block, public, private schema.Outputs) (*state.Result, error) {
	value, err := private.Value(b.ResultType())
	worthHiding := false
	for text := range secret.Texts(value) {
		// A digest is not worth hiding if what it stands for is not.
		worthHiding = worthHiding || (p.Secrets.WorthHiding(text) && !isDigestIn(value, text))
	}
	if worthHiding {
		p.Secrets.Learn(value.Mark(playbook.Private))
	}
	return &state.Result{Outputs: public, Secret: private, Private: true, Hidden: worthHiding && !p.Format1}, err
}

func isDigestIn(value cty.Value, sum string) bool {
	if len(sum) != 2*sha256.Size {
		return false
	}
	for text := range secret.Texts(value) {
		if (kind.File{Exists: true, Content: []byte(text)}).Digest() == sum {
			return true
		}
	}
	return false
}

// Fingerprint is that of sensitive data, less what changes by itself.
func Fingerprint(t *Task, r *state.Result) string {
	if t.Volatile() {
		return ""
	}
	steady := maps.Clone(r.Secret)
	for _, field := range t.Decl.Spec.Outputs {
		if field.Volatile {
			delete(steady, field.Name)
		}
	}
	return digest.Fingerprint(digest.Of(t.Place), []byte(digest.Of(steady)))
}
