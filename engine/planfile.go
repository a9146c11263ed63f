package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
)

// planVersion is the format of a saved plan. Every release must read all earlier ones.
const planVersion = 2

const planFormat = "migrate-plan"

// planFile is a saved plan. Its digest is that of Content as Marshal writes it: without white space, and with <, > and & escaped.
type planFile struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Digest  string `json:"digest"`
	// Dir is where the plan was made. The digest leaves it out, so that it is the same in every checkout.
	Dir     string          `json:"dir,omitempty"`
	Content json.RawMessage `json:"content"`
}

// proposal is the plan of a new run, with all that it takes to make it again and compare.
type proposal struct {
	Plan  Plan       `json:"plan"`
	Setup setup      `json:"setup"`
	Seen  []sighting `json:"seen,omitempty"`
	// Base is the digest of the fields above, which a rollback brings back. After
	// lists the runs that had that Base before, and so makes each attempt a plan of its own.
	Base  string   `json:"base,omitempty"`
	After []string `json:"after,omitempty"`

	encoded json.RawMessage
	version int
	dir     string // see planFile
}

// seal gives the plan its digest.
func (p *proposal) seal() (*Plan, error) {
	var err error
	p.encoded, err = json.Marshal(p)
	return p.sealed(), err
}

func (p *proposal) sealed() *Plan {
	plan := p.Plan
	plan.Digest, plan.proposal = digestOfBytes(p.encoded), p
	return &plan
}

var errNotNew = errors.New("only the plan of a new run can be saved and applied")

// Encode returns the plan as a file that [ReadPlan] reads. It holds the playbook and the inventory, and no secret.
func (p *Plan) Encode() ([]byte, error) {
	if p.proposal == nil {
		return nil, errNotNew
	}
	content, err := json.MarshalIndent(planFile{planFormat, p.proposal.version, p.Digest, p.proposal.dir, p.proposal.encoded}, "", "  ")
	return append(content, '\n'), err
}

// ErrNoPlanFile is wrapped by ReadPlan's error for a path that is not, and never was, a saved plan.
var ErrNoPlanFile = errors.New("it is not a saved plan")

// No playbook starts with a brace, even after a byte order mark or in UTF-16.
var jsonStart = regexp.MustCompile(`^[\x{feff}\x{fffd}\x00\s]*\{`)

// ReadPlan reads a saved plan, and refuses one that is cut short or edited.
func ReadPlan(path string) (*Plan, error) {
	content, err := readIfJSON(path)
	if err == nil && len(content) == 0 {
		return nil, fmt.Errorf("%s is empty. If it is a saved plan, it was cut short: fetch it again", path)
	}
	if err != nil || !jsonStart.Match(content) {
		return nil, fmt.Errorf("%s: %w", path, errors.Join(ErrNoPlanFile, err))
	}
	plan, err := decodePlan(bytes.TrimPrefix(content, []byte("\ufeff")))
	if err != nil {
		return nil, fmt.Errorf("cannot use the saved plan %s: %w", path, err)
	}
	return plan, nil
}

// readIfJSON returns only the start of another file, which may be endless.
func readIfJSON(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // it was only read
	start, err := io.ReadAll(io.LimitReader(file, 4096))
	if err != nil || !jsonStart.Match(start) {
		return start, err
	}
	return io.ReadAll(io.MultiReader(bytes.NewReader(start), file))
}

func decodePlan(content []byte) (*Plan, error) {
	const again = "Fetch the file again, or make a new one with: migrate plan PLAYBOOK -i INVENTORY --out FILE"
	var file planFile
	switch err := json.Unmarshal(content, &file); {
	case err != nil:
		return nil, fmt.Errorf("it is cut short or damaged (%w). %s", err, again)
	case file.Format != planFormat:
		return nil, errors.New("it is JSON, but not a file that plan --out wrote. The output of --format json is only for reading")
	case file.Version < 1 || file.Version > planVersion:
		return nil, fmt.Errorf("it has format %d, and this release reads formats up to %d. Use the release that wrote it, or a later one", file.Version, planVersion)
	}
	encoded, err := json.Marshal(file.Content)
	if err != nil || digestOfBytes(encoded) != file.Digest {
		return nil, fmt.Errorf("it has been edited, and no longer matches its own digest. %s", again)
	}
	p := &proposal{encoded: encoded, version: file.Version, dir: file.Dir}
	if err := json.Unmarshal(p.encoded, p); err != nil || len(p.Setup.Sources[""].Files) == 0 {
		return nil, fmt.Errorf("it is not whole. %s", again)
	}
	return p.sealed(), nil
}
