package ansible

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/document"
	"github.com/migrate/migrate/engine/internal/verbatim"
)

var (
	jinja = regexp.MustCompile(`\{[{%#]`)

	errLarge  = errors.New("grows too large when its Jinja is filled in")
	errDeep   = fmt.Errorf("holds Jinja that goes through more than %d variables", maxNesting)
	errLookup = errors.New("holds a lookup, which migrate makes only for a login")
)

// largest bounds a variable with all that is filled in, as [sizeOf] counts.
const largest = 100_000

// Purpose is what a variable is wanted for. Each allows what those after it do.
type Purpose int

// The purposes.
const (
	ForLogin    Purpose = iota // lookups are made
	ForPlaybook                // the vault password is asked for
	ForShow
)

// Filled is a variable with its Jinja filled in and its vaulted parts decrypted.
type Filled struct {
	Value   cty.Value
	Uses    []string // the variables that it refers to, directly or not, and of any host
	Secrets []string // the texts in Value that came out of a vault, look secret, or were made of such
	Opaque  bool     // it is a secret for where it came from, and not only for the looks of its parts
	Err     error    // why there is no Value, worded to follow the variable's name
	Changed error    // why Value does not have the bytes that were written, worded in the same way

	lookedUp bool
	size     int // with all that was filled in
	depth    int // of the longest chain of references
}

// Guess returns the texts that look secret in a value with that name.
type Guess func(name string, value cty.Value) []string

// Filler fills in the variables of an inventory's hosts, each once. So ask in the order of the purposes.
type Filler struct {
	inv       *Inventory
	guess     Guess
	hosts     map[string]Host
	groups    cty.Value
	groupsOf  map[string][]cty.Value
	fromFiles bool // a host's first mention is in the file that Ansible has it from

	done      map[reference]*Filled
	open      int // how many references are being followed
	templates map[string]expression
	piped     map[string]string // by command
}

type reference struct{ host, name string }

// Filler takes what [Inventory.Resolve] was given, and has returned.
func (inv *Inventory) Filler(dir string, hosts []Host, members map[string][]string, guess Guess) *Filler {
	f := &Filler{
		inv: inv, guess: guess, hosts: map[string]Host{}, groupsOf: map[string][]cty.Value{}, fromFiles: dir != "",
		done: map[reference]*Filled{}, templates: map[string]expression{}, piped: map[string]string{},
	}
	var everyHost []string
	for _, host := range hosts {
		f.hosts[host.Name] = host
		everyHost = append(everyHost, host.Name)
	}
	groups := map[string]cty.Value{}
	for _, name := range slices.Sorted(maps.Keys(inv.groups)) {
		groups[name] = textList(members[name])
		for _, host := range members[name] {
			f.groupsOf[host] = append(f.groupsOf[host], cty.StringVal(name))
		}
	}
	groups[all] = textList(everyHost)
	f.groups = cty.ObjectVal(groups)
	return f
}

func textList(texts []string) cty.Value {
	items := make([]cty.Value, len(texts))
	for i, text := range texts {
		items[i] = cty.StringVal(text)
	}
	return cty.TupleVal(items)
}

// Fill returns nil if the host has no such variable.
func (f *Filler) Fill(host, name string, purpose Purpose) *Filled {
	v, set := f.hosts[host].Vars[name]
	if !set {
		return nil
	}
	key := reference{host, name}
	if f.done[key] == nil {
		f.done[key] = &Filled{Err: errors.New("holds Jinja that refers to itself")}
		s := &scope{Filler: f, host: host, purpose: purpose, into: &Filled{Value: v.Value, size: v.size}}
		f.done[key] = s.fill(name, v)
	}
	filled := f.done[key]
	if filled.lookedUp && purpose != ForLogin {
		// It could be a secret, and it could be something else when the run is resumed.
		return &Filled{Uses: filled.Uses, Err: errLookup}
	}
	return filled
}

// scope is the filling in of one variable.
type scope struct {
	*Filler
	host    string
	purpose Purpose
	into    *Filled
}

func (s *scope) fill(name string, v Var) *Filled {
	filled := s.into
	filled.Changed = errors.Unwrap(s.inv.project.changes[v.At.Filename].Check(v.Value))
	if !isPlain(v.Value) {
		filled.Value, filled.Err = cty.Transform(v.Value, s.fillPart)
	}
	if filled.Err != nil {
		return filled
	}
	if s.inv.isVaulted(v) {
		filled.Secrets = texts(filled.Value)
	} else {
		filled.Secrets = s.secretsIn(filled.Value)
	}
	filled.Opaque = len(filled.Secrets) > 0 || s.inv.isVaulted(v)
	filled.Secrets = union(filled.Secrets, s.guess(name, filled.Value))
	return filled
}

func (s *scope) fillPart(_ cty.Path, part cty.Value) (cty.Value, error) {
	part, marks := part.Unmark()
	switch {
	case marks.Has(document.Vaulted):
		plain, err := s.inv.project.decrypt(part.AsString(), s.purpose != ForShow)
		if err != nil {
			return cty.NilVal, err
		}
		s.learn(string(plain))
		return exactly(string(plain))
	case marks.Has(document.Unsafe) || part.Type() != cty.String || !jinja.MatchString(part.AsString()):
		return part, nil
	}
	text := part.AsString()
	if s.templates[text] == nil {
		s.templates[text] = compile(text)
	}
	value, err := s.templates[text](s)
	if err != nil || value.Type().IsPrimitiveType() {
		return value, err
	}
	return value, s.charge(sizeOf(value)) // it may hold groups, which nothing has counted yet
}

// exactly refuses a text that a value would not hold byte for byte.
func exactly(text string) (cty.Value, error) {
	if err := verbatim.Check(text); err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(text), nil
}

func (s *scope) learn(secrets ...string) { s.into.Secrets = union(s.into.Secrets, secrets) }

// secretsIn returns those of the secrets that were met so far which a value holds.
func (s *scope) secretsIn(value cty.Value) []string {
	if len(s.into.Secrets) == 0 {
		return nil
	}
	held := strings.Join(texts(value), "\x00")
	return slices.DeleteFunc(slices.Clone(s.into.Secrets), func(secret string) bool {
		return secret == "" || !strings.Contains(held, secret)
	})
}

// derived accounts for a value that was computed from others. It is a secret if any of them holds one.
func (s *scope) derived(result cty.Value, from ...cty.Value) (cty.Value, error) {
	if len(s.secretsIn(cty.TupleVal(from))) > 0 {
		s.learn(texts(result)...)
	}
	return result, s.charge(sizeOf(result))
}

func (s *scope) charge(size int) error {
	s.into.size += size
	if s.into.size > largest || s.inv.values.add(size, s.hosts[s.host].At) != nil {
		return errLarge
	}
	return nil
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func isPlain(value cty.Value) bool {
	for _, part := range cty.DeepValues(value) {
		if part.IsMarked() || (part.Type() == cty.String && jinja.MatchString(part.AsString())) {
			return false
		}
	}
	return true
}

// undefinedError names what is missing. It is the only error that default and "is defined" catch.
type undefinedError string

func (e undefinedError) Error() string {
	return fmt.Sprintf("holds Jinja that needs %s, which the inventory does not set", string(e))
}

func isUndefined(err error) bool { return errors.As(err, new(undefinedError)) }

var (
	// ofARun matches the variables that Ansible may set while it runs, such as facts.
	ofARun = regexp.MustCompile(
		`^(ansible_.*|inventory_dir|inventory_file|omit|play_hosts|role_.*|vars|hostvars|environment)$`)
	// ofALogin matches those among them that it sets only for the current host, once it has connected.
	ofALogin = regexp.MustCompile(`^ansible_(ssh_)?(host|port|user|private_key_file|common_args)$`)
)

// variable returns a variable of a host. Ansible's own come first.
func (s *scope) variable(host, name string, viaHostvars bool) (cty.Value, error) {
	if value, ok := s.builtin(host, name); ok {
		return value, nil
	}
	if s.open >= maxNesting {
		return cty.NilVal, errDeep
	}
	s.open++
	other := s.Fill(host, name, s.purpose)
	s.open--
	if other == nil {
		return s.unset(name, viaHostvars)
	}
	into := s.into
	into.depth = max(into.depth, other.depth+1)
	into.lookedUp = into.lookedUp || other.lookedUp
	into.Changed = cmp.Or(into.Changed, other.Changed)
	into.Uses = union(into.Uses, append([]string{name}, other.Uses...))
	switch {
	case into.depth > maxNesting:
		return cty.NilVal, errDeep
	case other.Err != nil:
		return cty.NilVal, other.Err
	}
	s.learn(other.Secrets...)
	return other.Value, s.charge(other.size + len(into.Uses))
}

func (s *scope) unset(name string, viaHostvars bool) (cty.Value, error) {
	_, hasAddress := s.hosts[s.host].Vars["ansible_ssh_host"]
	switch {
	case !ofARun.MatchString(name), ofALogin.MatchString(name) && (viaHostvars || s.purpose == ForLogin):
		return cty.NilVal, undefinedError(name)
	case name == "ansible_host" && !hasAddress:
		return cty.StringVal(s.host), nil
	}
	return cty.NilVal, fmt.Errorf("holds Jinja that needs %s, which only a run of Ansible sets", name)
}

func (s *scope) builtin(host, name string) (cty.Value, bool) {
	switch name {
	case "inventory_hostname":
		return cty.StringVal(host), true
	case "inventory_hostname_short":
		short, _, _ := strings.Cut(host, ".")
		return cty.StringVal(short), true
	case "groups":
		return s.groups, true
	case "group_names":
		return cty.TupleVal(s.groupsOf[host]), true
	case "playbook_dir":
		return cty.StringVal(s.inv.project.playbookDir()), true
	case "inventory_file", "inventory_dir":
		path, err := filepath.Abs(s.hosts[host].At.Filename)
		if name == "inventory_dir" {
			path = filepath.Dir(path)
		}
		return cty.StringVal(path), err == nil && s.fromFiles
	}
	return cty.NilVal, false
}

// Text returns a string, or a whole number as one.
func Text(value cty.Value) (string, bool) {
	switch {
	case value.IsNull():
	case value.Type() == cty.String:
		return value.AsString(), true
	case value.Type() == cty.Number && value.AsBigFloat().IsInt():
		return value.AsBigFloat().Text('f', 0), true
	}
	return "", false
}

// texts returns the strings and numbers in a value, less the empty ones.
func texts(value cty.Value) (all []string) {
	for _, part := range cty.DeepValues(value) {
		text, _ := Text(part)
		if part.Type() == cty.Number {
			text = part.AsBigFloat().Text('f', -1)
		}
		if text != "" {
			all = append(all, text)
		}
	}
	return all
}
