package functions

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"sync"
	"unicode/utf8"

	ctyyaml "github.com/zclconf/go-cty-yaml"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"

	"github.com/migrate/migrate/engine/internal/budget"
	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

// Scope is what the functions of one series of evaluations share.
type Scope struct {
	Budget *budget.Budget
	Ledger verbatim.Ledger
	// Read reads a file on the controller. Its error wraps [fs.ErrNotExist] for one that is not there.
	// If it is nil, there are no functions for files.
	Read func(path string, use Use) ([]byte, error)
	// Private, if set, tells whether a file that has been read is kept from other users.
	Private func(path string) bool
}

var sharedFunctions = sync.OnceValue(pure)

// Functions returns the functions by name, in a map that the caller owns.
func (s Scope) Functions() map[string]function.Function {
	all := maps.Clone(sharedFunctions())
	all["jsondecode"] = s.decoder("jsondecode", stdlib.JSONDecodeFunc)
	all["yamldecode"] = s.decoder("yamldecode", ctyyaml.YAMLDecodeFunc)
	all["base64decode"] = ofStrings(cty.String, s.base64Decode, "text")
	all["base64encode"] = s.encoder(func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) })
	all["sha256"] = s.encoder(func(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) })
	all["urlencode"] = s.encoder(url.QueryEscape)
	if s.Read != nil {
		all["file"] = ofStrings(cty.String, s.file, "path")
		all["fileexists"] = ofStrings(cty.Bool, s.fileExists, "path")
		all["templatefile"] = s.templateFile(all)
	}
	return all
}

// decoder guards a function that follows aliases and brackets without end, and whose escapes can spell any text.
func (s Scope) decoder(name string, decode function.Function) function.Function {
	return ofStrings(cty.DynamicPseudoType, func(args []string) (cty.Value, error) {
		changes, err := document.Inspect(args[0])
		if err != nil {
			s.Budget.Abort(budget.Exceeded, err)
			return cty.NilVal, err
		}
		s.Ledger.Note(name, changes)
		return decode.Call([]cty.Value{cty.StringVal(args[0])})
	}, "text")
}

func (s Scope) base64Decode(args []string) (cty.Value, error) {
	decoded, err := base64.StdEncoding.DecodeString(args[0])
	if err != nil || !utf8.Valid(decoded) {
		return cty.NilVal, errors.New("the value is not UTF-8 text in base64")
	}
	s.Ledger.Note("base64decode", verbatim.In(string(decoded)))
	return cty.StringVal(string(decoded)), nil
}

// encoder makes a function in whose result a changed character could no longer be told.
func (s Scope) encoder(encode func(string) string) function.Function {
	return ofStrings(cty.String, func(args []string) (cty.Value, error) {
		if err := s.requireVerbatim(args[0]); err != nil {
			return cty.NilVal, err
		}
		return cty.StringVal(encode(args[0])), nil
	}, "text")
}

// requireVerbatim refuses text that has been changed, in a way that try cannot pass over.
func (s Scope) requireVerbatim(text string) error {
	err := s.Ledger.CheckText(text)
	if err != nil {
		s.Budget.Abort(verbatim.Summary, err)
	}
	return err
}
