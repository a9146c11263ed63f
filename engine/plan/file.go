package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"

	"github.com/migrate/migrate/engine/internal/digest"
)

// format is the version of a saved plan. Every release must read all earlier ones.
const format = 2

const fileType = "migrate-plan"

// file is a saved plan. Its digest is that of Content as Marshal writes it: without white space, and with <, > and &
// escaped.
type file struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	// Dir is where the plan was made. The digest leaves it out, so that it is the same in every checkout.
	Dir     string          `json:"dir,omitempty"`
	Content json.RawMessage `json:"content"`
}

// Encode returns the plan as a file that [Read] reads. It holds the playbook and the inventory, and no secret.
func (p *Plan) Encode() ([]byte, error) {
	if p.saved == nil {
		return nil, ErrNotNew
	}
	content, err := json.MarshalIndent(file{
		fileType, p.saved.version, p.Digest, p.saved.dir, p.saved.encoded,
	}, "", "  ")
	return append(content, '\n'), err
}

// ErrNoFile is wrapped by Read's error for a path that is not, and never was, a saved plan.
var ErrNoFile = errors.New("it is not a saved plan")

// No playbook starts with a brace, even after a byte order mark or in UTF-16.
var jsonStart = regexp.MustCompile(`^[\x{feff}\x{fffd}\x00\s]*\{`)

// Read reads a saved plan, and refuses one that is cut short or edited.
func Read(path string) (*Plan, error) {
	content, err := readIfJSON(path)
	if err == nil && len(content) == 0 {
		return nil, fmt.Errorf("%s is empty. If it is a saved plan, it was cut short: fetch it again", path)
	}
	if err != nil || !jsonStart.Match(content) {
		return nil, fmt.Errorf("%s: %w", path, errors.Join(ErrNoFile, err))
	}
	p, err := decode(bytes.TrimPrefix(content, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("cannot use the saved plan %s: %w", path, err)
	}
	return p, nil
}

// readIfJSON returns only the start of another file, which may be endless.
func readIfJSON(path string) ([]byte, error) {
	opened, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = opened.Close() }() // it was only read
	start, err := io.ReadAll(io.LimitReader(opened, 4096))
	if err != nil || !jsonStart.Match(start) {
		return start, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), opened))
}

func decode(content []byte) (*Plan, error) {
	const again = "Fetch the file again, or make a new one with: migrate plan PLAYBOOK -i INVENTORY --out FILE"
	var f file
	err := json.Unmarshal(content, &f)
	switch {
	case err != nil:
		return nil, fmt.Errorf("it is cut short or damaged (%w). %s", err, again)
	case f.Format != fileType:
		return nil, errors.New("it is JSON, but not a file that plan --out wrote. " +
			"The output of --format json is only for reading")
	case f.Version < 1 || f.Version > format:
		return nil, fmt.Errorf("it has format %d, and this release reads formats up to %d. "+
			"Use the release that wrote it, or a later one", f.Version, format)
	}
	encoded, err := json.Marshal(f.Content)
	if err != nil || digest.OfBytes(encoded) != f.Digest {
		return nil, fmt.Errorf("it has been edited, and no longer matches its own digest. %s", again)
	}
	saved := &Saved{encoded: encoded, version: f.Version, dir: f.Dir}
	if err := json.Unmarshal(encoded, saved); err != nil || len(saved.Setup.Sources[""].Files) == 0 {
		return nil, fmt.Errorf("it is not whole. %s", again)
	}
	return saved.plan(), nil
}
