// Package playbook turns HCL into an ordered list of blocks, checks all that can
// be checked without a host, and evaluates expressions.
package playbook

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/schema"
)

// Family is a sort of block.
type Family string

// The families. Gates and watches use the kinds of checks.
const (
	Step       Family = "step"
	Check      Family = "check"
	Data       Family = "data"
	Gate       Family = "gate"
	Watch      Family = "watch"
	Checkpoint Family = "checkpoint"
	Rolling    Family = "rolling"
)

// Kinds returns the family whose kinds blocks of this family use.
func (f Family) Kinds() Family {
	if f == Gate || f == Watch {
		return Check
	}
	return f
}

// Kind is what the language needs to know of a kind.
type Kind struct {
	*schema.Spec
	Restarts   bool       // takes restart_on
	Configures bool       // edits settings, which take effect only with a restart
	Writes     bool       // changes files, and nothing else
	Computes   bool       // is data with a method Compute, which needs only the arguments
	OneOf      [][]string // of each list of arguments, exactly one is required
	Hides      *Kind      // the built-in kind of the same name, if this is a program's own
}

// Catalog holds the kinds of steps, checks and data, by name.
type Catalog map[Family]map[string]Kind

// Playbook is a root module with every other module spliced in.
type Playbook struct {
	Root    *Module
	Blocks  []*Block // those outside rolling blocks, in order, less watches and computed data
	Watches []*Block
	All     []*Block // every block, by Index
}

// Module is one playbook's namespace.
type Module struct {
	Description string
	Facts       hcl.Expression // what the playbook has found that a reviewer should know first, or nil
	Outage      hcl.Expression // what the author says that users will notice, or nil
	Path        []string       // the names of the module blocks that lead here, each with any key
	Variables   map[string]*Variable
	Outputs     []*Output
	End         int // the Index of the first block after the module

	source      Source
	sourceKey   string // in [Sources]
	folder      string // where the paths of its files start
	givenFolder string // the same, as the operator named it
	parent      *Module
	rolling     *Block     // the rolling block that it is called in, directly or through other modules
	strayGate   *hcl.Range // a gate that it has although it is called in none
	call        hcl.Range
	inputs      hcl.Attributes // evaluated in the parent, as are groups and when
	groups      hcl.Expression
	when        hcl.Expression
	replacers   []*Module // those that it calls with replaces_rest
	locals      map[string]*local
	named       map[string]*Block // by family.name
	modules     map[string]*Module
	repetition
	hooks []*hook // that its call has
	// caller is set if the module is only the blocks of a hook. Names that those do not define are the caller's.
	caller *Module
	hookOf *Module // and this is the module in whose call they stand
	hook   Hook    // that it is, or is called in
}

// Output is a value printed at the end, or handed to the calling playbook.
type Output struct {
	Name        string
	Description string
	Value       hcl.Expression
	Sensitive   bool
}

type local struct {
	expr  hcl.Expression
	needs *needs // nil until resolved
}

// Block is a step, check, data, gate, watch, checkpoint or rolling block.
// Expressions that were not written are nil.
type Block struct {
	Family Family
	Kind   string
	Name   string
	Range  hcl.Range
	Index  int
	Module *Module
	Parent *Block // the rolling block that holds this one, or the call of its module
	Hook   Hook

	Description string

	Spec *schema.Spec
	Args hcl.Attributes
	// chosen holds the arguments that stand for a OneOf, and so cannot be null.
	chosen []string
	traits Kind

	Hosts, Via, When, ForEach, Timeout hcl.Expression

	// Steps.
	Temporary bool
	Keep      bool
	KeepWhen  hcl.Expression
	RestartOn []*Block // in order
	Restarts  []*Block // the steps whose RestartOn holds this one

	needsRestart bool

	// Checks.
	Forward, Rollback bool
	Optional          bool

	// Gates.
	AfterTemporary bool

	// Data.
	Sensitive, Volatile bool
	Public              bool // it says sensitive = false

	// Watches.
	MaxGap, Interval hcl.Expression
	After            int // the Index of the last block that it refers to, or -1

	// Checkpoints.
	Confirm hcl.Expression

	// Steps and checkpoints.
	Irreversible bool

	// Rolling blocks.
	Batch, Canary, Growth, Soak hcl.Expression

	Gates []*Block
	Body  []*Block
}

// Address names the block uniquely and stably, as in module.san.step.config.
func (b *Block) Address() string {
	var prefix strings.Builder
	for _, module := range b.Module.Path {
		prefix.WriteString("module." + module + ".")
	}
	return prefix.String() + b.localAddress()
}

// Label is the name that the command line uses, as in san.prepared.
func (b *Block) Label() string {
	return strings.TrimPrefix(strings.Join(b.Module.Path, ".")+"."+b.Name, ".")
}

func (b *Block) mayKeep() bool { return b.Keep || b.KeepWhen != nil }

// PerHost reports whether the block is repeated for hosts.
func (b *Block) PerHost() bool {
	return b.Hosts != nil || b.Parent != nil
}

// ResultType is the type of what one instance of a step, check or data block exposes.
func (b *Block) ResultType() cty.Type {
	types := b.Spec.OutputTypes()
	switch b.Family {
	case Step:
		types["changed"] = cty.Bool
	case Check:
		types["ok"] = cty.Bool
	}
	return cty.Object(types)
}

// ValueType is the type of a reference to the block: results by host, then by key.
func (b *Block) ValueType() cty.Type {
	ty := b.ResultType()
	if b.ForEach != nil {
		ty = cty.Map(ty)
	}
	if b.PerHost() {
		ty = cty.Map(ty)
	}
	return ty
}
